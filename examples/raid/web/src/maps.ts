// The tile maps, which the server reads too. A tile is one unit wide, and y points down.

import crypt from "../maps/crypt.txt?raw";
import forge from "../maps/forge.txt?raw";
import town from "../maps/town.txt?raw";
import { TileMap } from "./tile-map.ts";

export const MAPS = { Town: new TileMap(town), Crypt: new TileMap(crypt), Forge: new TileMap(forge) };
