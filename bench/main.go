// Command bench measures Plinth beside its peers on one PostgreSQL, with fsync
// and synchronous commit on. All its traffic stays on loopback.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
)

const (
	concurrency = 64
	// warmUp lets JavaScript be compiled, and pools and heaps grow.
	warmUp = 10 * time.Second
)

var (
	parts     = flag.String("parts", "engines,proxy,slow-disk,streams,waiting,overload,features", "what to measure")
	only      = flag.String("only", "", "of the systems, workloads and features, those whose name holds one of these words")
	duration  = flag.Duration("time", 5*time.Second, "how long each rate and latency is measured")
	serveDBOS = flag.Bool("dbos", false, "be the DBOS peer; the harness starts itself so")
)

var measurements = map[string]func(*lab) error{
	"engines": compareEngines, "slow-disk": compareOnSlowDisk, "proxy": compareProxies,
	"streams": measureStreams, "waiting": measureWaiting, "overload": measureOverload, "features": timeFeatures,
}

func main() {
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := measureAll(ctx)
	if stop(); err != nil {
		log.Fatal(err)
	}
}

func measureAll(ctx context.Context) error {
	if *serveDBOS {
		return beDBOS(ctx)
	}
	l, err := openLab(ctx)
	if err != nil {
		return err
	}
	defer l.close()
	for part := range strings.SplitSeq(*parts, ",") {
		measure := measurements[part]
		if measure == nil {
			return fmt.Errorf("there is no part named %q", part)
		}
		fmt.Printf("\n== %s\n", part)
		l.table = tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
		err := measure(l)
		if _ = l.table.Flush(); err != nil {
			return fmt.Errorf("%s: %w", part, err)
		}
	}
	return nil
}

// chosen keeps the items that -only names, or all if it names none of them.
func chosen[T any](items []T, name func(T) string) []T {
	named := slices.DeleteFunc(slices.Clone(items), func(item T) bool {
		return !slices.ContainsFunc(strings.Split(*only, ","), func(word string) bool { return strings.Contains(name(item), word) })
	})
	if len(named) == 0 {
		return items
	}
	return named
}
