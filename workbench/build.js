// Writes the bundle into the package, where it is committed, so that installing needs no Node.
import { readFileSync, readdirSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

const outdir = "../kg_llamaindex/export/templates";
const { metafile } = await build({
  entryPoints: { workbench: "src/main.tsx" },
  outdir,
  bundle: true,
  minify: true,
  metafile: true,
  legalComments: "none",
  target: "es2022",
});

const folders = Object.keys(metafile.inputs).flatMap(
  (file) => file.match(/^node_modules\/[^/]+/) ?? [],
);
const licences = [...new Set(folders)].sort().map((folder) => {
  const file = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
  return `${folder.split("/")[1]}\n\n${readFileSync(`${folder}/${file}`, "utf8").replaceAll("\r", "").trim()}`;
});
const script = `${outdir}/workbench.js`;
writeFileSync(script, `${readFileSync(script, "utf8")}/*\n${licences.join("\n\n")}\n*/\n`);
