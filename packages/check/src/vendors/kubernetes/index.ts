import type { SavedOutput } from '../../piece.ts';
import { complete } from './complete.ts';
import { nestedIn, recognise } from './documents.ts';
import { LAYOUTS } from './layouts.ts';
import { readText } from './tables.ts';

export const kubernetes: SavedOutput = {
  system: 'kubernetes',
  command: 'kubectl get nodes,namespaces,all,pvc,pdb,events -A -o json',
  // Only the API server writes these, so a manifest or a kubeconfig in the same ticket is passed over.
  mark: /\b(?:resourceVersion|observedGeneration|containerStatuses|kubeletVersion|readyReplicas)["']?:|^kind: List$|"apiVersion": ?"v1",\s*"items"/,
  layouts: LAYOUTS,
  openings: [/\bapiVersion: (?:\w+\/)?v1$/],
  tablesShowHealth: true,
  readText,
  recognise,
  nestedIn,
  complete,
};
