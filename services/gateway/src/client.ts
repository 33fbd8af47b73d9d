// All that a client of the API needs, without the code that answers it.
export { HttpError } from './httpError.ts';
export { ADDRESSES } from './routes/addresses.ts';
export { askOnSocket, isServing, socketPath } from './socket.ts';
