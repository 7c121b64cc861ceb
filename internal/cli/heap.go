package cli

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// Go lets a heap double between collections. A small one is then collected too
// often, and one that holds thousands of streams wastes hundreds of megabytes.
const (
	wantedHeadroom             = 48 << 20
	minGCPercent, maxGCPercent = 45, 200
)

// sizeHeap fits the collector's pace to the live heap until ctx ends, unless GOGC has set it.
func sizeHeap(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	live, current := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}, 0
	for tick := time.Tick(time.Second); ctx.Err() == nil; <-tick {
		metrics.Read(live)
		percent := min(max(int(100*wantedHeadroom/(live[0].Value.Uint64()+1)), minGCPercent), maxGCPercent)
		if percent != current { // setting it stops the world
			debug.SetGCPercent(percent)
			current = percent
		}
	}
}
