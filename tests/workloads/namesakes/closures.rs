// Two closures in one function, of which the second calls the first.
fn spin(count: u64) {
    for i in 0..count {
        unsafe { std::ptr::read_volatile(&i) };
    }
}

fn main() {
    let inner = |count: u64| spin(count);
    let outer = |count: u64| {
        spin(count);
        inner(count)
    };
    outer(100_000_000);
}
