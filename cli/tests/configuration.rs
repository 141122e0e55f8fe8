//! The schema, and the page of the manual that is made from it.

use std::process::Command;

use pecring_spec::{Config, Hardware, PRESETS};
use serde_json::Value;

const MARK: &str = "<!-- The rest is generated from the schema. -->\n";

fn keys() -> Vec<(String, Value)> {
    let output = Command::new(env!("CARGO_BIN_EXE_pecring")).arg("schema").output().unwrap();
    let schema: Value = serde_json::from_slice(&output.stdout).unwrap();
    let text = Config::default().to_toml();
    let names = text.lines().map(|line| line.split_once(' ').unwrap().0);
    names.map(|name| (name.to_owned(), schema["properties"][name].clone())).collect()
}

#[test]
fn the_schema_has_the_limits_that_the_loader_applies() {
    for (key, property) in keys().iter().filter(|(_, property)| property["type"] == "integer") {
        let accepts = |value: i64| {
            Hardware { set: vec!["axi_id_bits=16".into(), format!("{key}={value}")], ..Hardware::default() }
                .resolve()
                .is_ok()
        };
        let [low, high] = ["minimum", "maximum"].map(|limit| property[limit].as_i64().unwrap());
        assert_eq!([low - 1, low, high, high + 1].map(accepts), [false, true, true, false], "{key}");
        assert_eq!(accepts(high - 1), property["enum"].is_null(), "{key}");
    }
}

#[test]
fn the_table_of_keys_is_fresh() {
    let mut table = format!(
        "\n| key | values | {} | meaning |\n| --- | --- |",
        PRESETS.map(|(name, _)| format!("`{name}`")).join(" | ")
    );
    table += &(" ---: |".repeat(PRESETS.len()) + " --- |\n");
    let mut row = |key: &str, values: &str, cell: &dyn Fn(&Config) -> String, meaning: &str| {
        table += &format!(
            "| {key} | {values} | {} | {meaning} |\n",
            PRESETS.each_ref().map(|(_, config)| cell(config)).join(" | ")
        );
    };
    for (key, property) in keys() {
        let kind = if property["enum"].is_null() { "" } else { ", a power of two" };
        let range = format!("{} to {}{kind}", property["minimum"], property["maximum"]);
        let values = if property["type"] == "boolean" { "true, false" } else { &range };
        let cell = |config: &Config| serde_json::to_value(config).unwrap()[&key].to_string();
        row(
            &format!("`{key}`"),
            values,
            &cell,
            &property["description"].as_str().unwrap().replace('\n', " "),
        );
    }
    row("multipliers", "", &|config| config.multipliers().to_string(), "Follows from the keys.");

    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/configuration.md");
    let page = std::fs::read_to_string(path).unwrap();
    let (prose, committed) = page.split_once(MARK).unwrap();
    if committed != table {
        std::fs::write(path, format!("{prose}{MARK}{table}")).unwrap();
        panic!("docs/configuration.md was stale and has been rewritten; commit it");
    }
}
