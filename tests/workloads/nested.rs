// Spins below a known chain of calls, in a thread.
use std::time::{Duration, Instant};

static mut SINK: u64 = 0;

fn keep(value: u64) {
    unsafe { std::ptr::write_volatile(std::ptr::addr_of_mut!(SINK), value) }
}

#[no_mangle]
#[inline(never)]
fn spin() {
    for i in 0..200_000 {
        keep(i);
    }
}

#[no_mangle]
#[inline(never)]
fn inner() {
    let start = Instant::now();
    while start.elapsed() < Duration::from_millis(300) {
        spin();
    }
}

#[no_mangle]
#[inline(never)]
fn outer() {
    inner();
    keep(0);
}

fn main() {
    std::thread::spawn(outer).join().unwrap();
}
