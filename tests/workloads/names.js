// Spins in jitHotLoop for about a second of CPU time.
function jitHotLoop(value) {
  for (let i = 0; i < 3000000; i++) value = (value * 31 + i) | 0;
  return value;
}

let value = 1;
for (let round = 0; round < 300; round++) value = jitHotLoop(value);
console.log(value);
