// Package bus passes short messages between the servers on one database, by
// LISTEN and NOTIFY.
package bus

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/plinth/plinth/internal/clock"
)

// MaxPayload leaves room for the envelope within NOTIFY's 8,000 bytes.
const MaxPayload = 7800

// NotifySQL sends its one argument, an Envelope, when its transaction commits.
const NotifySQL = `SELECT pg_notify('plinth', $1)`

const (
	// A connection that died silently shows only when something is sent on it.
	pingInterval   = 5 * time.Second
	reconnectDelay = 200 * time.Millisecond
)

// Bus is one server's end.
type Bus struct {
	pool   *pgxpool.Pool
	sender string
	log    *slog.Logger
	stop   context.CancelFunc
	done   chan struct{}

	mu          sync.RWMutex
	handlers    map[string][]func(string)
	onReconnect []func()
}

// Open returns once the bus listens. The sender's name is unique to this process.
func Open(ctx context.Context, pool *pgxpool.Pool, sender string, log *slog.Logger) (*Bus, error) {
	b := &Bus{pool: pool, sender: sender, log: log, done: make(chan struct{}), handlers: map[string][]func(string){}}
	conn, err := b.connect(ctx)
	if err != nil {
		return nil, err
	}
	ctx, b.stop = context.WithCancel(context.WithoutCancel(ctx))
	go b.listen(ctx, conn)
	return b, nil
}

// Close stops listening.
func (b *Bus) Close() {
	b.stop()
	<-b.done
}

// Subscribe calls handle for each message on the topic. It must not block.
func (b *Bus) Subscribe(topic string, handle func(payload string)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.handlers[topic] = append(b.handlers[topic], handle)
}

// OnReconnect calls reload after a gap in which messages may have been missed.
func (b *Bus) OnReconnect(reload func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.onReconnect = append(b.onReconnect, reload)
}

// Publish delivers a message to this server at once, and then to the others.
func (b *Bus) Publish(ctx context.Context, topic, payload string) error {
	envelope, err := b.Envelope(topic, payload)
	if err != nil {
		return err
	}
	b.Deliver(topic, payload)
	_, err = b.pool.Exec(ctx, NotifySQL, envelope)
	return err
}

// Envelope wraps a message for NotifySQL, which reaches only the other servers.
func (b *Bus) Envelope(topic, payload string) (string, error) {
	if len(payload) > MaxPayload {
		return "", fmt.Errorf("a message on %s has %d bytes; the limit is %d", topic, len(payload), MaxPayload)
	}
	return b.sender + "\n" + topic + "\n" + payload, nil
}

// Deliver calls this server's handlers only.
func (b *Bus) Deliver(topic, payload string) {
	b.mu.RLock()
	handlers := b.handlers[topic]
	b.mu.RUnlock()
	for _, handle := range handlers {
		handle(payload)
	}
}

func (b *Bus) connect(ctx context.Context) (*pgx.Conn, error) {
	conn, err := pgx.ConnectConfig(ctx, b.pool.Config().ConnConfig)
	if err != nil {
		return nil, err
	}
	if _, err := conn.Exec(ctx, `LISTEN plinth`); err != nil {
		_ = conn.Close(ctx)
		return nil, err
	}
	return conn, nil
}

func (b *Bus) listen(ctx context.Context, conn *pgx.Conn) {
	defer close(b.done)
	for conn != nil {
		err := b.receive(ctx, conn)
		_ = conn.Close(ctx)
		if ctx.Err() == nil {
			b.log.Warn("lost the database's notifications; reconnecting", "error", err)
		}
		conn = b.reconnect(ctx)
	}
}

// reconnect returns nil once the bus is closed.
func (b *Bus) reconnect(ctx context.Context) *pgx.Conn {
	for clock.Sleep(ctx, reconnectDelay) == nil {
		conn, err := b.connect(ctx)
		if err != nil {
			continue
		}
		b.mu.RLock()
		reloads := b.onReconnect
		b.mu.RUnlock()
		for _, reload := range reloads {
			reload()
		}
		return conn
	}
	return nil
}

func (b *Bus) receive(ctx context.Context, conn *pgx.Conn) error {
	for {
		quiet, cancel := context.WithTimeout(ctx, pingInterval)
		notification, err := conn.WaitForNotification(quiet)
		cancel()
		if err != nil {
			if err := ping(ctx, conn); err != nil {
				return err
			}
			continue
		}
		sender, rest, _ := strings.Cut(notification.Payload, "\n")
		if topic, payload, _ := strings.Cut(rest, "\n"); sender != b.sender {
			b.Deliver(topic, payload)
		}
	}
}

func ping(ctx context.Context, conn *pgx.Conn) error {
	ctx, cancel := context.WithTimeout(ctx, pingInterval)
	defer cancel()
	return conn.Ping(ctx)
}
