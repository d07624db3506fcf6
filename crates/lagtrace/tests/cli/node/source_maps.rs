//! TypeScript users see their own lines.

use std::fs;
use std::process::Command;

use serde_json::Value;

use super::{is_at, items, on_each_node, record};
use crate::support::{Ran, Scratch, repository};

const SOURCE: &str = "interface Order {
    id: number;
}

type Unused = Order[];

setTimeout(function slow(): void {
    const ms: number = 150;

    for (const end = Date.now() + ms; Date.now() < end; );
});
";

fn typescript() -> String {
    repository().join("node_modules/typescript").to_str().unwrap().to_owned()
}

fn compile(scratch: &Scratch, inline: bool) {
    scratch.write("src/my app.ts", SOURCE);
    let script = format!(
        "const [ts, fs] = [require(process.argv[1]), require('fs')];
        const compilerOptions = {{ sourceMap: !{inline}, inlineSourceMap: {inline}, sourceRoot: '../src' }};
        const out = ts.transpileModule(fs.readFileSync('src/my app.ts', 'utf8'), {{ fileName: 'my app.ts', compilerOptions }});
        fs.mkdirSync('dist');
        fs.writeFileSync('dist/my app.js', out.outputText);
        if (out.sourceMapText) fs.writeFileSync('dist/my app.js.map', out.sourceMapText);"
    );
    let mut node = Command::new("node");
    Ran::from(
        node.args(["-e", &script, &typescript()]).current_dir(scratch.path("")).output().unwrap(),
    )
    .ok();
}

fn timer(report: &Value) -> &Value {
    items(&report["loops"][0]["callbacks"]).find(|callback| callback["kind"] == "timeout").unwrap()
}

#[track_caller]
fn assert_typescript_lines(scratch: &Scratch, trace: &str) {
    let report = scratch.report(&[trace]);
    assert!(is_at(timer(&report), "src/my app.ts", 7), "{report}");
    let folded = ["export", trace, "--format", "folded", "-o", "stacks"];
    scratch.lagtrace(&folded).ok();
    assert!(scratch.read("stacks").contains("my app.ts:10"), "{}", scratch.read("stacks"));
}

#[test]
fn a_trace_keeps_its_lines_when_it_moves_and_the_build_is_gone() {
    for inline in [false, true] {
        let scratch = Scratch::new();
        compile(&scratch, inline);
        record(&scratch, &["node", "dist/my app.js"]).ok();
        fs::remove_dir_all(scratch.path("dist")).unwrap();
        fs::rename(scratch.path("trace"), scratch.path("moved")).unwrap();
        assert_typescript_lines(&scratch, "moved");
    }
}

#[test]
fn code_compiled_in_memory_is_mapped_and_its_source_is_not_kept() {
    on_each_node(|node, scratch| {
        scratch.write("src/my app.ts", SOURCE);
        let hook = "const [ts, fs] = [require(process.argv[2]), require('fs')];
            require.extensions['.ts'] = (module, fileName) => {
                const options = { fileName, compilerOptions: { inlineSourceMap: true, inlineSources: true } };
                module._compile(ts.transpileModule(fs.readFileSync(fileName, 'utf8'), options).outputText, fileName);
            };
            require('./src/my app.ts');";
        scratch.write("hook.js", hook);
        record(scratch, &[node, "hook.js", &typescript()]).ok();
        assert_typescript_lines(scratch, "trace");
        for file in fs::read_dir(scratch.path("trace")).unwrap() {
            assert!(
                !String::from_utf8_lossy(&fs::read(file.unwrap().path()).unwrap())
                    .contains("base64,")
            );
        }
    });
}

#[test]
fn a_broken_map_or_another_file_of_that_name_leaves_the_compiled_lines() {
    let scratch = Scratch::new();
    compile(&scratch, false);
    let map = scratch.read("dist/my app.js.map");
    scratch.write("dist/my app.js.map", "{ not a map");
    record(&scratch, &["node", "dist/my app.js"]).ok();
    assert!(is_at(timer(&scratch.report(&["trace"])), "dist/my app.js", 1));

    scratch.write("dist/my app.js.map", map);
    scratch.write("dist/my app.js", format!("{}\n", scratch.read("dist/my app.js")));
    assert!(is_at(timer(&scratch.report(&["trace"])), "dist/my app.js", 1));
}

#[test]
fn references_are_urls() {
    for (map, source) in [
        ("o.js.map?v=1", "../src/%5Bid%5D/%C3%A9.ts"),
        ("o.js.map#part", "../src/[id]/é.ts"),
        ("./o.js.map", "webpack://shop/./src/[id]/é.ts?a1b2"),
        ("./o.js.map", "webpack://@acme/shop/./src/[id]/é.ts"),
        ("../dist/o.js.map", "turbopack:///[project]/src/[id]/é.ts"),
    ] {
        let scratch = Scratch::new();
        let original = scratch.write("src/[id]/é.ts", SOURCE);
        scratch.write(
            "dist/o.js",
            format!("setTimeout(function a() {{}});\n//# sourceMappingURL={map}\n"),
        );
        // The script's start comes from line 7, and so does the name at column 21.
        let content = serde_json::json!({"version": 3, "sources": [source], "names": ["slow"], "mappings": "AAMA,oBAAoBA"});
        scratch.write("dist/o.js.map", content.to_string());
        record(&scratch, &["node", "dist/o.js"]).ok();
        let report = scratch.report(&["trace"]);
        let found = timer(&report);
        assert_eq!(
            (found["file"].as_str(), found["line"].as_u64()),
            (original.to_str(), Some(7)),
            "{source}"
        );
        assert_eq!(found["function"], "slow");
    }
}

#[test]
fn a_trace_gives_the_same_advice_elsewhere_and_quotes_only_a_checkout_that_matches() {
    let program = "const rows = Array.from({ length: 1e6 }, (_, id) => ({ id }));\n\
        setTimeout(() => {\n  for (let i = 0; i < 4; i++) JSON.stringify(rows, null, 'private');\n});\n";
    let scratch = Scratch::new();
    scratch.write("srv/lib/app.js", program);
    record(&scratch, &["node", "srv/lib/app.js"]).ok();
    let findings = || scratch.report(&["trace", "--threshold", "20ms"])["findings"].clone();
    let at_home = findings();
    assert!(items(&at_home).any(|finding| finding["rule"] == "large-json"), "{at_home}");
    fs::remove_dir_all(scratch.path("srv")).unwrap();
    assert_eq!(findings(), at_home);
    for file in fs::read_dir(scratch.path("trace")).unwrap().flatten() {
        assert!(
            !String::from_utf8_lossy(&fs::read(file.path()).unwrap_or_default())
                .contains("private")
        );
    }

    let is_quoted = |args: &[&str]| {
        let page = ["report", "trace", "--threshold", "20ms", "--html", "-"];
        scratch.lagtrace(&[&page, args].concat()).ok().contains("'private'")
    };
    scratch.write("same/lib/app.js", program.replace('\n', "\r\n"));
    scratch.write("edited/lib/app.js", format!("{program}// more"));
    fs::create_dir(scratch.path("linked")).unwrap();
    std::os::unix::fs::symlink("../same/lib", scratch.path("linked/lib")).unwrap();
    assert!(is_quoted(&["--source", "same"]));
    assert!(
        !is_quoted(&[])
            && !is_quoted(&["--source", "edited"])
            && !is_quoted(&["--source", "linked"])
    );
    assert!(
        scratch.lagtrace(&["report", "trace", "--source", "none"]).refusal().contains("folder")
    );
}
