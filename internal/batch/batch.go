// Package batch turns the look-ups that a query makes for each of its rows into a few statements.
package batch

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"
)

// gatherFor is how long the rows of a list get to join a load.
const gatherFor = time.Millisecond

var errAborted = errors.New("a batched load was aborted")

type scopeKey struct{}

// With lets the loads under ctx share statements. They must all be for the same caller.
// A load within a transaction is never shared, since an operation's mutations run one at a time.
func With(ctx context.Context) context.Context {
	return context.WithValue(ctx, scopeKey{}, new(sync.Map))
}

// loader runs one load at a time; the keys that arrive meanwhile share the next.
type loader[K comparable, V any] struct {
	turn sync.Mutex
	mu   sync.Mutex
	next *round[K, V]
}

type round[K comparable, V any] struct {
	keys   []K
	values map[K]V
	err    error
	done   chan struct{}
}

// Load returns the value that load finds for a key, or the zero one. Calls with
// the same name share a load. Nothing is kept, so no value is older than its call.
func Load[K comparable, V any](ctx context.Context, name string, key K, load func(context.Context, []K) (map[K]V, error)) (V, error) {
	loaders, shared := ctx.Value(scopeKey{}).(*sync.Map)
	if !shared {
		values, err := load(ctx, []K{key})
		return values[key], err
	}
	found, _ := loaders.LoadOrStore(name, &loader[K, V]{})
	l := found.(*loader[K, V])

	l.mu.Lock()
	leads := l.next == nil
	if leads {
		l.next = &round[K, V]{done: make(chan struct{}), err: errAborted}
	}
	joined := l.next
	joined.keys = append(joined.keys, key)
	l.mu.Unlock()
	if leads {
		l.run(ctx, joined, load)
	}
	<-joined.done
	return joined.values[key], joined.err
}

// OfField makes a name that only the rows at one place in an operation share. It is for a load
// that calls ent's CollectFields, and so fetches the edges that are selected there.
func OfField(ctx context.Context, name string) string {
	for _, step := range graphql.GetPath(ctx) {
		if field, named := step.(ast.PathName); named {
			name += "." + string(field)
		}
	}
	return name
}

// Related is Load for a row that refers to several others. It gives those that load finds, in the order of their keys.
func Related[K comparable, V any](ctx context.Context, name string, keys []K, load func(context.Context, []K) (map[K]V, error)) (related []V, err error) {
	found, err := Load(ctx, name, &keys, func(ctx context.Context, lists []*[]K) (map[*[]K]map[K]V, error) {
		var all []K
		for _, list := range lists {
			all = append(all, *list...)
		}
		values, err := load(ctx, all)
		answers := make(map[*[]K]map[K]V, len(lists))
		for _, list := range lists {
			answers[list] = values
		}
		return answers, err
	})
	for _, key := range keys {
		if value, ok := found[key]; ok {
			related = append(related, value)
		}
	}
	return related, err
}

// Shared is Load for a value that is the same for every row. Callers must not change it.
func Shared[V any](ctx context.Context, name string, load func(context.Context) (V, error)) (V, error) {
	return Load(ctx, name, struct{}{}, func(ctx context.Context, _ []struct{}) (map[struct{}]V, error) {
		value, err := load(ctx)
		return map[struct{}]V{{}: value}, err
	})
}

func (l *loader[K, V]) run(ctx context.Context, r *round[K, V], load func(context.Context, []K) (map[K]V, error)) {
	defer close(r.done)
	time.Sleep(gatherFor)
	l.turn.Lock()
	defer l.turn.Unlock()
	l.mu.Lock()
	l.next = nil
	l.mu.Unlock()
	r.values, r.err = load(ctx, r.keys)
}

// Group sorts rows by their key, keeping their order.
func Group[K comparable, V any](rows []V, key func(V) K) map[K][]V {
	groups := map[K][]V{}
	for _, row := range rows {
		groups[key(row)] = append(groups[key(row)], row)
	}
	return groups
}

// Index finds rows by their key. Of several with the same key, it keeps the last.
func Index[K comparable, V any](rows []V, key func(V) K) map[K]V {
	index := make(map[K]V, len(rows))
	for _, row := range rows {
		index[key(row)] = row
	}
	return index
}
