package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

type figures struct {
	runs     int
	rate     float64
	p50, p99 time.Duration
	// cpu is that of one run, in the system and the database together.
	cpu    time.Duration
	memory megabytes
}

const figuresHeading = "runs/s at 64\tp50 at 1\tp99 at 1\tCPU a run\tmemory"

func (f figures) String() string {
	return fmt.Sprintf("%.0f\t%s\t%s\t%s\t%s", f.rate, ms(f.p50), ms(f.p99), ms(f.cpu), f.memory)
}

// measure gives each run an input of its own, and checks every answer.
func (l *lab) measure(s system, w workload) (f figures, err error) {
	var runs atomic.Int64
	once := func(ctx context.Context) error {
		input := "n" + strconv.FormatInt(runs.Add(1), 10)
		answer, err := s.run(ctx, w.name, input)
		if err == nil && answer != w.answer(input) {
			return fmt.Errorf("the answer to %s is wrong: %.100s", input, answer)
		}
		return err
	}

	if _, err := drive(l.ctx, concurrency, warmUp, once); err != nil {
		return f, err
	}
	alone, err := drive(l.ctx, 1, *duration, once)
	if err != nil {
		return f, err
	}
	cpuBefore, began := l.cpu(s), time.Now()
	together, err := drive(l.ctx, concurrency, *duration, once)
	if err != nil {
		return f, err
	}
	f = figures{runs: int(runs.Load()), rate: float64(len(together)) / time.Since(began).Seconds(), p50: percentile(alone, 50), p99: percentile(alone, 99)}
	f.cpu = (l.cpu(s) - cpuBefore) / time.Duration(len(together))
	_, f.memory = footprint(s.pids()...)
	return f, nil
}

// cpu is the time that a system and the database have used so far.
func (l *lab) cpu(s system) time.Duration {
	own, _ := footprint(s.pids()...)
	database, _ := footprint(l.postmaster)
	return own + database
}

// drive keeps each client busy for a time, and returns the latencies.
func drive(ctx context.Context, clients int, span time.Duration, once func(context.Context) error) ([]time.Duration, error) {
	group, ctx := errgroup.WithContext(ctx)
	latencies, deadline := make([][]time.Duration, clients), time.Now().Add(span)
	for client := range clients {
		group.Go(func() error {
			for began := time.Now(); began.Before(deadline); began = time.Now() {
				if err := once(ctx); err != nil {
					return err
				}
				latencies[client] = append(latencies[client], time.Since(began))
			}
			return nil
		})
	}
	err := group.Wait()
	return slices.Concat(latencies...), err
}

// repeat does count things, 64 at a time.
func repeat(ctx context.Context, count int, do func(ctx context.Context, i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(concurrency)
	for i := 0; i < count && ctx.Err() == nil; i++ {
		group.Go(func() error { return do(ctx, i) })
	}
	return group.Wait()
}

func percentile(values []time.Duration, p int) time.Duration {
	if len(values) == 0 {
		return 0
	}
	slices.Sort(values)
	return values[len(values)*p/100]
}
