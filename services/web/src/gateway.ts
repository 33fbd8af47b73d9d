// What every view needs to know of the gateway, and of what it can see.
import type { Output } from '@stallwatch/gateway';
import type { BlindSpot } from '@stallwatch/review';
import { createContext } from 'preact';
import { useContext } from 'preact/hooks';

interface Gateway {
  /** Of the instant shown. Unset while that is not known. */
  sources?: Output<'sources'>;
  /** Acks and silences can be made here. */
  canAct: boolean;
}

export const GatewayContext = createContext<Gateway>({ canAct: false });
export const useGateway = (): Gateway => useContext(GatewayContext);

export interface Origin {
  site: string;
  source: string;
  scope?: string | null;
}

/** Why what a witness said may no longer hold at the instant shown. */
export const blindSpotOf = (sources: Gateway['sources'], origin: Origin): BlindSpot | undefined =>
  sources?.blindSpots.find(
    ({ site, source, scope }) =>
      source === origin.source &&
      site === origin.site &&
      (scope === null || scope === origin.scope),
  );

export function useBlindSpot(origin: Origin | undefined): BlindSpot | undefined {
  const { sources } = useGateway();
  return origin && blindSpotOf(sources, origin);
}
