//! Reads the real numbers of several commands' options.

pub fn megahertz(text: &str) -> Result<f64, &'static str> {
    let valid = text.trim().parse().ok().filter(|clock| (0.001..=100_000.0).contains(clock));
    valid.ok_or("give megahertz from 0.001 to 100000, such as 200")
}

pub fn not_negative(text: &str) -> Result<f64, &'static str> {
    let valid = text.trim().parse().ok().filter(|value: &f64| value.is_finite() && *value >= 0.0);
    valid.ok_or("give a number that is not negative, such as 1 or 0.05")
}
