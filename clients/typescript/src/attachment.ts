// `tickwire/attachment`: draws riders on their parents.
// A rider's position field is relative to its parent, so its place in the world is worked out when it is asked for, from both
// as they are drawn. The field stands still for the frame in which the parent changes. Over that frame the rider is taken to
// where it arrives, still on the old parent. What then differs, as one end may be predicted and the other not, fades.
import type { NetState } from "./entity.ts";
import type { Entity, GameTypes } from "./game.ts";
import { type FieldLayout, holderOf, type KindLayout, type Lane } from "./layout.ts";
import { fade } from "./owner-fade.ts";
import {
  compose,
  conjugate,
  IDENTITY,
  lerp,
  multiply,
  numbersOf,
  type Pose,
  poseOf,
  relativeTo,
} from "./platform/pose.ts";
import { Flag } from "./protocol/schema.ts";
import type { Room } from "./room.ts";
import type { RoomCore } from "./room-core.ts";
import { clone, entryOf, type Value } from "./value.ts";
import type { AttachmentHooks } from "./world.ts";

const MAX_ANCESTORS = 8;
/** What a change of parent adds to the count of teleports, whose remainder tells of real ones. */
const TELEPORTS_PER_CHANGE = 16;
/** A fade ends when this much of it is left, so that the rider is then exactly in its place. */
const FADED = 1e-3;

export interface Attachment<G extends GameTypes> {
  /**
   * Where to draw an entity: a copy of its position field as it would be with no parent. It is `undefined` while the client
   * has not been sent what the entity rides on.
   */
  worldPosition<E extends Entity<G>, F extends Exclude<keyof E, "net">>(
    entity: E,
    field: F,
  ): E[F] | undefined;
  /** What an entity is drawn on. Its parent field may be ahead of that, by the interpolation delay. */
  parentOf(entity: Entity<G>): Entity<G> | undefined;
}

/** Follows the room's riders from now on. */
export function attachment<G extends GameTypes>(room: Room<G>): Attachment<G> {
  const { core } = room;
  core.world.attachment ??= new Rides(core);
  return core.world.attachment as Rides;
}

/** A kind's position and parent, if they are public. */
interface Fields {
  place: FieldLayout | undefined;
  parent: FieldLayout | undefined;
  lanes: Lane[];
}

/** What a position is relative to (0 for the world), and the count of teleports that goes with it. */
interface Mount {
  parent: number;
  teleports: number;
}

interface Change extends Mount {
  tick: number;
  /** Where it is at that tick, relative to the parent that it had before. */
  arrival: Pose | undefined;
}

/** One entity of a kind that can ride. */
interface Ride {
  /** Its mount before the changes that render time had yet to reach at the last drawing. */
  past: Mount;
  coming: Change[];
  /** As of the last drawing, which has the number `drawing`: its mount, its parent's pose, and its own relative to that. */
  shown: Mount;
  base?: Pose;
  local?: Pose;
  wasSteered?: boolean;
  drawing?: number;
  offset: Pose;
  /** How much of the offset is left. */
  left: number;
}

const kinds = new WeakMap<KindLayout, Fields>();

function fieldsOf({ layout }: NetState): Fields {
  let found = kinds.get(layout);
  if (!found) {
    const { fields, lanes } = layout.parts[0];
    const [place, parent] = [Flag.Position, Flag.Parent].map((flag) => fields.find((it) => it.flags & flag));
    found = { place, parent, lanes: lanes.filter((lane) => lane.field === place) };
    kinds.set(layout, found);
  }
  return found;
}

/** As last sent. */
function latestMount(net: NetState): Mount {
  const { parent } = fieldsOf(net);
  const [main] = net.parts;
  return { parent: (parent && main.fieldValue(parent)) ?? 0, teleports: main.leaves[0].flags >> 1 };
}

/** The position among these fields of an entity. */
function localPose(net: NetState, values: Value): Pose | undefined {
  const { lanes } = fieldsOf(net);
  return poseOf(
    lanes.map((lane) => holderOf(values, lane)[lane.name]),
    lanes[2]?.turns,
  );
}

/** Whether this client predicts or writes its position, which is then drawn in the present. */
const isSteered = (net: NetState): boolean => !!(net.local & (fieldsOf(net).place?.flags ?? 0));

const jumps = (from: Mount, to: Mount): boolean =>
  (from.teleports - to.teleports) % TELEPORTS_PER_CHANGE !== 0;

function faded(ride: Ride, local: Pose): Pose {
  const [shift, turn] = lerp(IDENTITY, ride.offset, ride.left);
  return [local[0].map((axis, i) => axis + shift[i]), multiply(turn, local[1])];
}

class Rides implements AttachmentHooks {
  readonly #core: RoomCore;
  readonly #rides = new Map<NetState, Ride>();
  #drawings = 0;

  constructor(core: RoomCore) {
    this.#core = core;
    this.note();
  }

  readonly worldPosition = (entity: Value, name: Value): Value => {
    const net: NetState = entity.net;
    const { place, lanes } = fieldsOf(net);
    if (place?.name !== name) throw new TypeError(`${net.kind}.${name} is not a public position field.`);
    const pose = this.#poseOf(net, MAX_ANCESTORS);
    if (!pose) return undefined;
    const copy = { [name]: clone(entity[name]) };
    numbersOf(pose, lanes.length, lanes[2]?.turns).forEach((number, i) => {
      holderOf(copy, lanes[i])[lanes[i].name] = number;
    });
    return copy[name];
  };

  readonly parentOf = ({ net }: Value): Value =>
    this.#core.world.byId.get((this.#rides.get(net)?.shown ?? latestMount(net)).parent)?.entity;

  note(): void {
    const { world } = this.#core;
    for (const net of world.byId.values()) {
      if (!fieldsOf(net).parent) continue;
      const mount = latestMount(net);
      const ride = entryOf(this.#rides, net, () => ({
        past: mount,
        coming: [],
        shown: mount,
        offset: IDENTITY,
        left: 0,
      }));
      const old = ride.coming.at(-1) ?? ride.past;
      if (old.parent === mount.parent && old.teleports === mount.teleports) continue;
      const [own, base] = [net.id, old.parent].map((id) => this.#latestPose(id, MAX_ANCESTORS + 1));
      const arrival = own && base && !jumps(old, mount) ? relativeTo(own, base) : undefined;
      ride.coming.push({ ...mount, tick: world.pages.tick, arrival });
      world.changedHands ||= isSteered(net);
    }
  }

  draw(seconds: number): void {
    this.#drawings++;
    for (const net of this.#rides.keys()) {
      if (net.alive) this.#drawRide(net, fade(seconds), MAX_ANCESTORS);
      else this.#rides.delete(net);
    }
  }

  #drawRide(net: NetState, kept: number, ancestors: number): void {
    const ride = this.#rides.get(net);
    if (!ride || ride.drawing === this.#drawings) return;
    ride.drawing = this.#drawings;
    while (ride.coming[0]?.tick <= this.#core.clock.renderTick) ride.past = ride.coming.shift() as Change;
    const [old, now] = [ride.shown, this.#mount(net, ride)];
    for (const { parent } of ancestors ? [old, now] : []) {
      const carrier = this.#core.world.byId.get(parent);
      if (carrier) this.#drawRide(carrier, kept, ancestors - 1);
    }
    const stays = old.parent === now.parent;
    const to = this.#pose(now.parent, MAX_ANCESTORS);
    const from = (stays ? to : this.#pose(old.parent, MAX_ANCESTORS)) ?? ride.base;
    const local = this.#unfaded(net, ride);
    if (!local) return;
    const changesHands = ride.wasSteered !== isSteered(net);
    ride.wasSteered = isSteered(net);
    ride.shown = now;
    ride.base = stays ? from : to;
    if (jumps(old, now)) ride.left = 0;
    else if (!stays || changesHands) {
      ride.left = 0;
      if (from && ride.base && ride.local) {
        const [place, turn] = relativeTo(compose(from, ride.local), ride.base);
        ride.offset = [place.map((axis, i) => axis - local[0][i]), multiply(turn, conjugate(local[1]))];
        ride.left = ride.offset.flat().every(Number.isFinite) ? 1 : 0;
      }
    }
    ride.left *= kept;
    if (ride.left < FADED) [ride.offset, ride.left] = [IDENTITY, 0];
    ride.local = faded(ride, local);
  }

  /** The mount that goes with the position field as it is drawn. */
  #mount(net: NetState, ride: Ride): Mount {
    const tick = isSteered(net) ? Infinity : this.#core.clock.renderTick;
    return ride.coming.filter((change) => change.tick <= tick).pop() ?? ride.past;
  }

  #unfaded(net: NetState, ride: Ride): Pose | undefined {
    const local = localPose(net, net.entity);
    const [next] = ride.coming;
    if (!local || !next?.arrival || isSteered(net)) return local;
    return lerp(local, next.arrival, Math.max(this.#core.clock.renderTick + 1 - next.tick, 0));
  }

  /** For 0, it is the world's own pose. At most `depth` entities are followed: those drawn at different times can form a cycle. */
  #pose(id: number, depth: number): Pose | undefined {
    if (!id) return IDENTITY;
    const net = this.#core.world.byId.get(id);
    return net && depth ? this.#poseOf(net, depth - 1) : undefined;
  }

  #poseOf(net: NetState, ancestors: number): Pose | undefined {
    const ride = this.#rides.get(net);
    const base = this.#pose((ride?.shown ?? latestMount(net)).parent, ancestors) ?? ride?.base;
    let local = ride ? this.#unfaded(net, ride) : localPose(net, net.entity);
    // Between a change and the next drawing, its field is relative to something else.
    if (ride && local)
      local = this.#mount(net, ride).parent === ride.shown.parent ? faded(ride, local) : ride.local;
    return base && local && compose(base, local);
  }

  /** As `#pose`, with the values of the last frame. */
  #latestPose(id: number, depth: number): Pose | undefined {
    if (!id) return IDENTITY;
    const net = this.#core.world.byId.get(id);
    if (!net || !depth) return undefined;
    const [base, local] = [this.#latestPose(latestMount(net).parent, depth - 1), localPose(net, net.latest)];
    return base && local && compose(base, local);
  }
}
