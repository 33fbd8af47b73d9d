import { condaProgram } from './downloads.ts';
import { succeeds } from './process.ts';

const STANDALONE = condaProgram('docker-compose', '5.5.1', 35);

const hasPlugin = () => succeeds('docker', 'compose', 'version');

export const COMPOSE = { ...STANDALONE, isThere: () => hasPlugin() || STANDALONE.isThere() };

export const composeCommand = () => (hasPlugin() ? ['docker', 'compose'] : [STANDALONE.path()]);
