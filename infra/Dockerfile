FROM node:24-bookworm-slim AS build
WORKDIR /app
COPY . .
# The services here use a ClickHouse server. chDB stays for `backup` and `restore`.
RUN npm ci && npm prune --omit=dev --ignore-scripts

FROM node:24-bookworm-slim
WORKDIR /app
COPY --from=build /app/package.json /app/LICENSE ./
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/bin bin
COPY --from=build /app/dist dist
COPY --from=build /app/infra/agent infra/agent
RUN install -d -o node /var/lib/stallwatch
USER node
EXPOSE 9470
ENTRYPOINT ["node", "/app/bin/stallwatch.js"]
CMD ["run"]
