package access

import (
	"context"
	"slices"
	"strings"

	"github.com/plinth/plinth/ent"
	"github.com/plinth/plinth/internal/audit"
	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/store"
)

// RequireChannel keeps a key with the app role to prod, and to the channels opened to its
// application. A reference by number, such as support@3, runs with dev's versions and so counts as dev.
func RequireChannel(ctx context.Context, reference string) error {
	_, channel, selected := strings.Cut(reference, "@")
	p := From(ctx)
	if p.Role != App || !selected || channel == "prod" {
		return nil
	}
	if channel != "test" {
		channel = "dev"
	}
	if slices.Contains(p.Channels, channel) {
		return nil
	}
	return fault.New(fault.Forbidden, "this key may not run versions on %s; an admin can allow it with `plinth key channels %s %[1]s`", channel, p.Name)
}

// OpenChannels replaces the channels besides prod that an application's keys with the app role may run.
func (s *Service) OpenChannels(ctx context.Context, applicationName string, channels []string) (app *ent.Application, err error) {
	err = s.change(ctx, Key, func(tx *store.Tx) error {
		opened := []string{}
		for _, channel := range slices.Compact(slices.Sorted(slices.Values(channels))) {
			if channel == "dev" || channel == "test" {
				opened = append(opened, channel)
			} else if channel != "prod" {
				return fault.New(fault.Invalid, "%.40q is no channel: they are dev, test and prod", channel)
			}
		}
		if app, err = applicationToChange(ctx, tx, applicationName); err != nil {
			return err
		}
		if app, err = app.Update().SetChannels(opened).Save(ctx); err != nil {
			return err
		}
		return audit.Record(ctx, tx, "application.channels", "Application/"+app.Name, map[string]any{"channels": opened})
	})
	return app, err
}
