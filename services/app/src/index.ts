export { catchUp, openBackend, openForReplay, requireData, withBackend } from './backend.ts';
export { backUp, restoreFrom } from './backup.ts';
export { withClient, type Api, type TargetFlags } from './client.ts';
export * from './config/index.ts';
export { diagnose, type Diagnosis } from './doctor.ts';
export { listen, runInstance, runServices } from './instance.ts';
export { SERVICES, type Instance } from './options.ts';
export { pushReaderOf } from './pushReader.ts';
