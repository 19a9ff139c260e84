// A method inlined into a function of a module.
mod engine {
    pub struct Wheel(pub u64);

    impl Wheel {
        #[inline(always)]
        pub fn turn(&mut self) {
            self.0 = std::hint::black_box(self.0).wrapping_mul(31) ^ 5;
        }
    }

    #[inline(never)]
    pub fn drive(turns: usize) -> u64 {
        let mut wheel = Wheel(1);
        for _ in 0..turns {
            wheel.turn();
        }
        wheel.0
    }
}

fn main() {
    println!("{}", engine::drive(std::env::args().count()));
}
