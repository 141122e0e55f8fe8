//! The chart of speed-ups.

const LABEL_WIDTH: f64 = 160.0;
const PLOT_WIDTH: f64 = 460.0;
const ROW_HEIGHT: usize = 26;
const TOP: usize = 52;

/// A bar for each model, with a line at the peer's speed.
pub fn bars(speedups: &[(String, f64)]) -> String {
    let scale = PLOT_WIDTH / speedups.iter().map(|(_, speedup)| *speedup).fold(1.0, f64::max);
    let bottom = TOP + speedups.len() * ROW_HEIGHT;
    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='680' height='{}' font-family='sans-serif' font-size='13'>\n\
         <rect width='100%' height='100%' fill='#fff'/>\n\
         <text x='12' y='22' font-size='15' font-weight='bold'>Times fewer cycles than Ethos-U, at 256 multipliers</text>\n\
         <text x='12' y='40' fill='#555'>pecring counted on RTL; Ethos-U as its compiler estimates it</text>\n",
        bottom + 24
    );
    for (row, (name, speedup)) in speedups.iter().enumerate() {
        let (name, y, width) =
            (name.replace('&', "&amp;").replace('<', "&lt;"), TOP + row * ROW_HEIGHT, speedup * scale);
        let (text_y, end) = (y + 15, LABEL_WIDTH + width + 6.0);
        svg += &format!(
            "<text x='{}' y='{text_y}' text-anchor='end'>{name}</text>\
             <rect x='{LABEL_WIDTH}' y='{y}' width='{width:.0}' height='20' fill='#2b6cb0'/>\
             <text x='{end:.0}' y='{text_y}'>{speedup:.1}×</text>\n",
            LABEL_WIDTH - 8.0
        );
    }
    let x = LABEL_WIDTH + scale;
    svg + &format!(
        "<path d='M{x:.0} {}V{bottom}' stroke='#dd6b20' stroke-width='2'/>\
         <text x='{x:.0}' y='{}' text-anchor='middle' fill='#9c4221'>Ethos-U</text>\n</svg>\n",
        TOP - 4,
        bottom + 15
    )
}
