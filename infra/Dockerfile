FROM node:24-bookworm-slim AS build
WORKDIR /src
COPY . .
# The services here use a ClickHouse server. chDB stays for `backup` and `restore`.
RUN npm ci && npm pack && npm install --prefix /app ./stallwatch-*.tgz

FROM node:24-bookworm-slim
COPY --from=build /app/node_modules /app/node_modules
WORKDIR /app
RUN install -d -o node /var/lib/stallwatch
USER node
EXPOSE 9470
ENTRYPOINT ["node", "/app/node_modules/stallwatch/bin/stallwatch.js"]
CMD ["run"]
