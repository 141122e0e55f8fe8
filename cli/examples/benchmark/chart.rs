//! The chart of speed-ups.

use maud::html;

const LABEL_WIDTH: f64 = 160.0;
const PLOT_WIDTH: f64 = 460.0;
const ROW_HEIGHT: usize = 26;
const TOP: usize = 52;

/// A bar for each model, with a line at the peer's speed.
pub fn bars(speedups: &[(String, f64)]) -> String {
    let scale = PLOT_WIDTH / speedups.iter().map(|(_, speedup)| *speedup).fold(1.0, f64::max);
    let bottom = TOP + speedups.len() * ROW_HEIGHT;
    let peer = (LABEL_WIDTH + scale).round();
    let chart = html! {
        svg xmlns="http://www.w3.org/2000/svg" width="680" height=(bottom + 24) font-family="sans-serif" font-size="13" {
            rect width="100%" height="100%" fill="#fff" {}
            text x="12" y="22" font-size="15" font-weight="bold" { "Times fewer cycles than Ethos-U, at 256 multipliers" }
            text x="12" y="40" fill="#555" { "pecring counted on RTL; Ethos-U as its compiler estimates it" }
            @for (row, (name, speedup)) in speedups.iter().enumerate() {
                @let (y, width) = (TOP + row * ROW_HEIGHT, (speedup * scale).round());
                text x=(LABEL_WIDTH - 8.0) y=(y + 15) text-anchor="end" { (name) }
                rect x=(LABEL_WIDTH) y=(y) width=(width) height="20" fill="#2b6cb0" {}
                text x=(LABEL_WIDTH + width + 6.0) y=(y + 15) { (format!("{speedup:.1}×")) }
            }
            line x1=(peer) x2=(peer) y1=(TOP - 4) y2=(bottom) stroke="#dd6b20" stroke-width="2" {}
            text x=(peer) y=(bottom + 15) text-anchor="middle" fill="#9c4221" { "Ethos-U" }
        }
    };
    chart.into_string() + "\n"
}
