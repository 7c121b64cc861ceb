package main

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/plinth/plinth/internal/fault"
)

const (
	floodCallers = 4000
	// retryAfter is what the server asks of a caller that it has refused.
	retryAfter = time.Second
)

// measureOverload shows what far too many callers get, with no limit in their way and with each of two.
func measureOverload(l *lab) error {
	l.row("%d callers\truns/s\tp99 of a run\trefusals/s\tp50 of a refusal\tp99\tmemory", floodCallers)
	for _, limit := range []struct {
		name, setting string
		rpm           int
	}{
		{name: "default settings"},
		{name: "--max-requests 200", setting: "PLINTH_MAX_REQUESTS=200"},
		{name: "an RPM limit of 6,000", rpm: 6000},
	} {
		err := l.withDatabase(func(url string) error {
			p, err := l.startWith(url, "- {kind: Agent, name: chat, model: instant}", limit.setting)
			if err != nil {
				return err
			}
			defer p.close()
			if limit.rpm > 0 {
				if err := p.do(fmt.Sprintf(`mutation { setLimit(input: {kind: RPM, amount: %d}) { id } }`, limit.rpm), nil, nil); err != nil {
					return err
				}
			}
			return p.flood(limit.name)
		})
		if err != nil {
			return fmt.Errorf("%s: %w", limit.name, err)
		}
	}
	return nil
}

// flood fails on any answer but the right one, 429 or 503. It times nothing until every caller has connected.
func (p *plinth) flood(name string) error {
	var (
		mu            sync.Mutex
		runs, refused []time.Duration
	)
	from := time.Now().Add(warmUp)
	until := from.Add(2 * *duration)
	_, err := drive(p.lab.ctx, floodCallers, time.Until(until), func(ctx context.Context) error {
		began, times := time.Now(), &runs
		answer, err := p.run(ctx, "chat", "hello")
		ended := time.Now()
		switch {
		case fault.Is(err, fault.RateLimited) || fault.Is(err, fault.Unavailable):
			times = &refused
			time.Sleep(retryAfter)
		case err != nil:
			return err
		case answer != "hello"+padding:
			return fmt.Errorf("the answer is wrong: %.100s", answer)
		}
		if ended.After(from) && ended.Before(until) {
			mu.Lock()
			defer mu.Unlock()
			*times = append(*times, ended.Sub(began))
		}
		return nil
	})
	seconds := until.Sub(from).Seconds()
	p.lab.row("%s\t%.0f\t%s\t%.0f\t%s\t%s\t%s", name, float64(len(runs))/seconds, ms(percentile(runs, 99)),
		float64(len(refused))/seconds, ms(percentile(refused, 50)), ms(percentile(refused, 99)), p.memory())
	return err
}
