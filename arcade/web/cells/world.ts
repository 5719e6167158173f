import type { Entity, Room } from "tickwire";
import type { CellsGame } from "../bindings/cells.ts";

export type CellsRoom = Room<CellsGame>;
export type Cell = Entity<CellsGame, "Cell">;

export interface Point {
  x: number;
  y: number;
}

const shades = (lightness: number): string[] =>
  Array.from({ length: 256 }, (_, hue) => `hsl(${(hue * 360) / 256} 88% ${lightness}%)`);

/** Colours by the server's `hue`, made once so that a frame builds no strings. */
export const FILLS = shades(60);
export const RIMS = shades(47);

export function massOf(room: CellsRoom, cell: Cell): number {
  return (cell.radius / room.state.unit_radius) ** 2;
}

/** The share of its way that something should cover in `seconds` to arrive in about `time`. */
export function ease(seconds: number, time: number): number {
  return 1 - Math.exp(-seconds / time);
}
