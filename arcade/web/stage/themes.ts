export interface Theme {
  readonly sun: string;
  readonly sky: string;
  /** The colour of the distance, and of the fog of war. */
  readonly murk: string;
  readonly firelight: number;
  readonly ground: string;
  readonly paving: string;
  /** Flagstones, which are 1.25 across, reach this far from the centre. */
  readonly paved: number;
  readonly stone: string;
  readonly coping: string;
  readonly leaves: readonly string[];
  readonly flowers: readonly string[];
  /** The share of trees that are pines. */
  readonly pines: number;
}

export const themes: Record<string, Theme> = {
  meadow: {
    sun: "#f2dfb8",
    sky: "#a3b0c8",
    murk: "#111a2c",
    firelight: 0.4,
    ground: "#7cb653",
    paving: "#d6c49c",
    paved: 7.5,
    stone: "#bdb3a2",
    coping: "#ddd3bd",
    leaves: ["#4f9e45", "#6bb446", "#3f8f4e", "#e0a63c"],
    flowers: ["#fff6dd", "#ffd23f", "#f27a9b"],
    pines: 0.3,
  },
  frost: {
    sun: "#d6c8b4",
    sky: "#9cb2d6",
    murk: "#141a38",
    firelight: 0.8,
    ground: "#dde9f5",
    paving: "#a9cfe6",
    paved: 5,
    stone: "#7f8aa3",
    coping: "#f7fbff",
    leaves: ["#2f6f68", "#3b8074", "#5d9a94"],
    flowers: ["#9fdcff", "#c23b4e"],
    pines: 1,
  },
  night: {
    sun: "#7f93bd",
    sky: "#66779f",
    murk: "#0b1020",
    firelight: 6,
    ground: "#44705a",
    paving: "#96a0a2",
    paved: 15,
    stone: "#8a9198",
    coping: "#adb4b8",
    leaves: ["#2f7058", "#3d8460", "#2a6260"],
    flowers: ["#cfe3ff"],
    pines: 0.7,
  },
};
