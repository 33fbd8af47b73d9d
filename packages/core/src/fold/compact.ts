// Keeps records small, since they are most of a fold's memory.
import type { Observation } from '../model/observation.ts';
import type { Resource } from '../model/resource.ts';
import { same } from '../util/collections.ts';

/**
 * A copy of a record, or of an observation that the caller goes on to make one of.
 *
 * The usual keys are listed so that V8 makes room for them at once. An object that gets twenty keys one by one, as
 * in `Object.assign({}, record)`, becomes a hash table, which takes five times the memory and is slow to read.
 */
export function newRecord(from: Observation): Resource {
  const blank = {
    id: from.id,
    role: from.role,
    kind: from.kind,
    name: from.name,
    phase: from.phase,
    status: from.status,
    source: undefined,
    system: undefined,
    witness: undefined,
    subject: undefined,
    since: undefined,
    health: undefined,
    worst: undefined,
    amissSince: undefined,
    setOutAt: undefined,
    hasWorked: undefined,
    ref: undefined,
    parent: undefined,
    scope: undefined,
    message: undefined,
    stage: undefined,
    labels: undefined,
  };
  return Object.assign(blank as object, from) as Resource;
}

/** A record shares its equal strings and objects with the one that it replaces, or that it follows in a listing. */
export function shareParts(resource: Resource, like: Resource | undefined): void {
  if (!like) return;
  const { parent, scope, host, labels } = like;
  if (like.kind === resource.kind) resource.kind = like.kind;
  if (like.name === resource.name) resource.name = like.name;
  if (parent && parent === resource.parent) resource.parent = parent;
  if (scope && scope === resource.scope) resource.scope = scope;
  if (host && host === resource.host) resource.host = host;
  if (labels && same(labels, resource.labels)) resource.labels = labels;
  if (like.role !== 'machine' || resource.role !== 'machine') return;
  const { hostname, zone, image, owner, hardware, constraints, checks, traits } = like;
  if (hostname && hostname === resource.hostname) resource.hostname = hostname;
  if (zone && zone === resource.zone) resource.zone = zone;
  if (image && image === resource.image) resource.image = image;
  if (hardware && same(hardware, resource.hardware)) resource.hardware = hardware;
  if (traits && same(traits, resource.traits)) resource.traits = traits;
  if (constraints && same(constraints, resource.constraints)) resource.constraints = constraints;
  if (checks && same(checks, resource.checks)) resource.checks = checks;
  if (owner && same(owner, resource.owner)) resource.owner = owner;
  else if (owner?.scope && owner.scope === resource.owner?.scope) {
    resource.owner.scope = owner.scope;
    if (owner.controller === resource.owner.controller)
      resource.owner.controller = owner.controller;
  }
}
