// Spins in jitHotLoop for a second.
function jitHotLoop(value) {
  for (let i = 0; i < 3000000; i++) value = (value * 31 + i) | 0;
  return value;
}

let value = 1;
for (const end = Date.now() + 1000; Date.now() < end; ) value = jitHotLoop(value);
console.log(value);
