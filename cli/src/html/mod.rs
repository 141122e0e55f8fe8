//! Reports as single pages with no script and no outside resource. `maud` escapes all text that goes in.

mod chart;
mod explore;
mod run;
mod timeline;

pub use explore::explore_page;
use maud::{DOCTYPE, Markup, PreEscaped, html};
pub use run::run_page;

fn page(title: &str, body: Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                title { (title) " · pecring" }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body { (body) footer { "Written by pecring " (env!("CARGO_PKG_VERSION")) "." } }
        }
    };
    page.into_string()
}

/// A headline figure.
fn tile(figure: &str, meaning: &str) -> Markup {
    html! { div { b { (figure) } (meaning) } }
}

/// With commas between thousands.
fn count(number: u64) -> String {
    if number < 1000 { number.to_string() } else { format!("{},{:03}", count(number / 1000), number % 1000) }
}

fn size(bytes: u64) -> String {
    match bytes {
        ..1024 => format!("{bytes} B"),
        1024..0x10_0000 => format!("{:.1} KiB", bytes as f64 / 1024.0),
        _ => format!("{:.1} MiB", bytes as f64 / 1024.0 / 1024.0),
    }
}

fn share(part: u64, whole: u64) -> f64 {
    100.0 * part as f64 / whole.max(1) as f64
}

fn percent(part: u64, whole: u64) -> String {
    if whole == 0 { "–".into() } else { format!("{:.0}%", share(part, whole)) }
}
