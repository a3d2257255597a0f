//! Markdown tables.

pub fn heading(title: &str, columns: &[&str]) {
    println!("\n### {title}\n");
    row(columns);
    println!("|{}", "---|".repeat(columns.len()));
}

pub fn row(cells: &[impl std::borrow::Borrow<str>]) {
    println!("| {} |", cells.join(" | "));
}

/// A figure, marked if it is above its target.
pub fn against(figure: f64, unit: &str, target: f64) -> String {
    if figure <= target { format!("{figure:.2}{unit}") } else { format!("**{figure:.2}{unit} MISS**") }
}
