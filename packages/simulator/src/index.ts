export { DEMO_SETTINGS, startDemoFleet, type DemoFleet, type Gateway } from './demo.ts';
export { Fleet, noImage, noMatch } from './fleet.ts';
export { churn, stageIncidents } from './incidents.ts';
export { SimulatedJuju } from './juju.ts';
export { SimulatedMaas } from './maas.ts';
export { inFull } from './maasMachines.ts';
export { SimulatedNomad } from './nomad.ts';
export { SimulatedOpenStack } from './openstack.ts';
export { certificateFor, Simulator } from './server.ts';
