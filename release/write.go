package release

import (
	"context"
	"encoding/json"

	"github.com/plinth/plinth/ent"
	"github.com/plinth/plinth/ent/channel"
	"github.com/plinth/plinth/internal/access"
	"github.com/plinth/plinth/internal/audit"
	"github.com/plinth/plinth/internal/jsonx"
	"github.com/plinth/plinth/internal/store"
	"github.com/plinth/plinth/internal/tenancy"
)

func writeChange(ctx context.Context, tx *store.Tx, change *Change) error {
	switch change.Action {
	case Archive:
		if err := tx.Ent.Definition.UpdateOneID(change.stored.ID).SetArchived(true).Exec(ctx); err != nil {
			return err
		}
		return announce(ctx, tx, "definition.archive", change, fields{})
	case Create, Update:
		if err := save(ctx, tx, change); err != nil {
			return err
		}
		// Live values stay out of the log, which cannot be edited: one may be a credential.
		detail := fields{"hash": change.parts.hash, "newVersion": change.NewVersion}
		if len(change.LiveFields) > 0 {
			detail["liveFields"] = change.LiveFields
		}
		if change.origin != (origin{}) {
			detail["commit"], detail["commitAuthor"] = change.origin.commit, change.origin.author
		}
		return announce(ctx, tx, "definition.apply", change, detail)
	}
	return nil
}

func announce(ctx context.Context, tx *store.Tx, action string, change *Change, detail fields) error {
	detail["version"] = change.Version
	if err := audit.Record(ctx, tx, action, change.key().String(), detail); err != nil {
		return err
	}
	return notifyChannels(ctx, tx)
}

func save(ctx context.Context, tx *store.Tx, change *Change) (err error) {
	var row *ent.Definition
	live := json.RawMessage(jsonx.Text(change.parts.live))
	if change.stored == nil {
		row, err = tx.Ent.Definition.Create().SetKind(change.Kind).SetName(change.Name).SetLive(live).Save(ctx)
	} else {
		row, err = tx.Ent.Definition.UpdateOneID(change.stored.ID).SetLive(live).SetArchived(false).Save(ctx)
	}
	if err != nil || !change.NewVersion {
		return err
	}
	version, err := tx.Ent.Version.Create().SetDefinitionID(row.ID).SetNumber(change.Version).
		SetHash(change.parts.hash).SetContent(change.parts.content).SetAuthor(callerName(ctx)).
		SetCommit(change.origin.commit).SetCommitAuthor(change.origin.author).Save(ctx)
	if err != nil {
		return err
	}
	return point(ctx, tx, row.ID, Dev, version.ID)
}

// point moves a definition's channel to a version, or with "" to none.
func point(ctx context.Context, tx *store.Tx, definitionID, name, versionID string) error {
	match := channel.And(channel.DefinitionID(definitionID), channel.Name(name))
	if versionID == "" {
		_, err := tx.Ent.Channel.Delete().Where(match).Exec(ctx)
		return err
	}
	if moved, err := tx.Ent.Channel.Update().Where(match).SetVersionID(versionID).Save(ctx); err != nil || moved > 0 {
		return err
	}
	return tx.Ent.Channel.Create().SetDefinitionID(definitionID).SetName(name).SetVersionID(versionID).Exec(ctx)
}

func callerName(ctx context.Context) string {
	if caller := access.From(ctx); caller != nil {
		return caller.Name
	}
	return "system"
}

// notifyChannels has every server drop what it remembers of the tenant's definitions.
func notifyChannels(ctx context.Context, tx *store.Tx) error {
	tenantID, _ := tenancy.From(ctx)
	return tx.Notify(ctx, Topic, tenantID)
}
