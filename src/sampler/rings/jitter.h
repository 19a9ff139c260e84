/*
 * Keeps sampling out of step with a periodic load. At exactly the load's period, every sample would
 * find it at the same point of its cycle. So each CPU samples a little faster or slower than asked,
 * by a random amount that changes over time, and each sample weighs the period that it really had.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t nominal_period;
    uint64_t period;   /* what the events have now; 0 where it is not varied */
    uint64_t drawn_ns; /* when they got it */
    uint64_t samples;  /* since then */
    uint64_t owed;     /* weight for the next sample, besides its period */
} Jitter;

/* The first period is longer than the nominal one, so a short run costs no more than was asked. */
Jitter jitter_new(uint64_t nominal_period, uint64_t now_ns);

/* The weight of the next sample. */
uint64_t jitter_weigh(Jitter *jitter);

/* A period to change to, or 0 while it is too early for that. */
uint64_t jitter_next_period(const Jitter *jitter, uint64_t now_ns);
/* Call once the events have taken the period. */
void jitter_set_period(Jitter *jitter, uint64_t period, uint64_t now_ns);
