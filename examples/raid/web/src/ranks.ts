import { connect } from "tickwire";
import { h } from "./dom.ts";
import { loadRanks } from "./screens/ranks.ts";
import "./style.css";

const body = h("div.body", {}, "Loading…");
const title = h("header", {}, h("h2", {}, "This week's best hauls"), h("a", { href: "/" }, "Play"));
document.body.append(h("main.sheet.page", {}, h("section.panel", {}, title, body)));
loadRanks(connect()).then((table) => body.replaceChildren(table));
