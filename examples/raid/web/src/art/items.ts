import type { ItemKind } from "../bindings/town.ts";
import { Pen } from "./pen.ts";

// biome-ignore format: a palette
const COLOURS = {
  y: "#f5c451", Y: "#fff0a8", o: "#c4822e", w: "#a9713f", W: "#6b4226", s: "#d9e0ec", S: "#8794ad", r: "#e5484d", R: "#9d2440",
  g: "#3fd68c", G: "#178a5e", m: "#c4ffe1", b: "#6fd3ff", B: "#3a7be0", x: "#ffffff",
};

const item = (about: string, rows: string) => {
  const picture = Pen.rows(rows, COLOURS).outlined();
  return { about, picture, url: picture.toDataURL() };
};

export const ITEMS: Record<ItemKind, ReturnType<typeof item>> = {
  Potion: item(
    "Heals half your health",
    "...wwww... ...WWWW... ....sS.... ...ssSS... ..srrrrS.. .srxrrrRS. .srxrrrRS. .srrrrRRS. ..sRRRRS.. ...SSSS...",
  ),
  Bow: item(
    "Quick and light",
    "..www..... ..s.ww.... ..s..ww... ..s...w... rrwwwwWwsx ..s...W... ..s...w... ..s..ww... ..s.ww.... ..www.....",
  ),
  Crossbow: item(
    "Slow, and hits hard",
    "....SS.... ....sSS... ...s..SS.. ..s....S.. wwwwwwwSsx WWWWWWWSS. WWs....S.. W..s..SS.. ....sSS... ....SS....",
  ),
  Staff: item(
    "A storm of bolts",
    ".......bb. ......bxbB .....ybbBB ......yBB. .....wWy.. ....wW.... ...wW..... ..wW...... .wW....... yo........",
  ),
  Goblet: item(
    "Treasure",
    ".ssssssss. .sRRRRRRS. .sxssssSS. .sxsrssSS. ..ssssSS.. ...ssSS... ....sS.... ....sS.... ...ssSS... ..ssssSS..",
  ),
  Emerald: item(
    "Treasure",
    ".......... ..mmmggg.. .mxmgggGG. mmmggggGGG gggggGGGGG .gmggGGGG. ..gmgGGG.. ...ggGG... ....gG.... ..........",
  ),
  Idol: item(
    "Treasure",
    "..y.yy.o.. ..YYyyyo.. ..Ygyygo.. ..Yyyyyo.. ...yooo... .yYYyyyoo. .y.Yyyo.o. ...Yyyo... ..Yyooyo.. .oooooooo.",
  ),
  Crown: item(
    "Treasure",
    ".......... Y...YY...y Y...Yy...o Yy.Yyyy.yo YyyYyyyyyo Yyyyrryyyo YbyyrRyybo Yyyyyyyyyo oooooooooo ..........",
  ),
};

export const COIN = item("", ".yyyy. yYYyyo yYyoyo yYyoyo yyyyyo .oooo.").url;
