// Package clock waits, and states durations as the API does.
package clock

import (
	"context"
	"time"
)

// Sleep waits for the duration, or returns the cause if ctx ends first.
func Sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-time.After(duration):
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}

// Milliseconds is exact to a microsecond.
func Milliseconds(duration time.Duration) float64 { return float64(duration.Microseconds()) / 1000 }
