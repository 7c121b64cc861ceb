package release

import (
	"context"
	"maps"
	"slices"

	"entgo.io/ent/dialect/sql"

	"github.com/plinth/plinth/ent"
	"github.com/plinth/plinth/ent/review"
	"github.com/plinth/plinth/ent/reviewevent"
	"github.com/plinth/plinth/ent/suite"
	"github.com/plinth/plinth/internal/batch"
)

// Review is versions on their way to production, together.
type Review struct {
	*ent.Review
	pipeline *Pipeline
}

// ReviewItem is one version in a review. Before is nil where production had none.
type ReviewItem struct {
	Kind, Name    string
	Before, After *Version
	// Pinned says that another item uses it as NAME@N, and that its own prod does not move.
	Pinned bool
}

// Review returns one of the caller's reviews.
func (p *Pipeline) Review(ctx context.Context, id string) (*Review, error) {
	if err := mayRead(ctx); err != nil {
		return nil, err
	}
	row, err := byID(ctx, "review", id, p.db.Ent.Review.Get)
	if err != nil {
		return nil, err
	}
	return &Review{row, p}, nil
}

// reviewAfter returns a review at once or, with wait, when its gate has ended.
func (p *Pipeline) reviewAfter(ctx context.Context, id string, wait bool) (*Review, error) {
	for {
		current, err := p.Review(ctx, id)
		if err != nil || !wait || current.Status != review.StatusTesting {
			return current, err
		}
		if _, err := p.suiteAfter(ctx, current.GateID, true); err != nil {
			return nil, err
		}
	}
}

// Reviews lists reviews. No statuses, or an empty subject, match all.
func (p *Pipeline) Reviews(ctx context.Context, statuses []review.Status, subject string, page Page) ([]*Review, error) {
	selection, err := page.selection(ctx)
	if err != nil {
		return nil, err
	}
	query := p.db.Ent.Review.Query().Where(selection).Limit(page.First)
	if len(statuses) > 0 {
		query.Where(review.StatusIn(statuses...))
	}
	if subject != "" {
		key, _, err := parseSubject(subject)
		if err != nil {
			return nil, err
		}
		query.Where(listing(review.FieldSubjects, key.String()))
	}
	rows, err := query.All(ctx)
	return each(rows, func(row *ent.Review) *Review { return &Review{row, p} }), err
}

// Items lists the versions that move, and then those that they pin.
func (r *Review) Items(ctx context.Context) ([]*ReviewItem, error) {
	rows, err := versionsOf(ctx, r.pipeline.db.Ent, r.Review)
	if err != nil {
		return nil, err
	}
	versions := batch.Index(each(rows, r.pipeline.showVersion), func(v *Version) string { return v.ID })
	return each(slices.Concat(r.Versions, r.Pinned), func(id string) *ReviewItem {
		after := versions[id]
		return &ReviewItem{Kind: after.Kind, Name: after.Name, Before: versions[r.Replaced[id]], After: after, Pinned: slices.Contains(r.Pinned, id)}
	}), nil
}

// versionsOf reads what a review moves, pins and replaces, with the definitions.
func versionsOf(ctx context.Context, client *ent.Client, row *ent.Review) ([]*ent.Version, error) {
	return batch.Related(ctx, "reviewed versions", slices.Concat(row.Versions, row.Pinned, slices.Collect(maps.Values(row.Replaced))),
		func(ctx context.Context, ids []string) (map[string]*ent.Version, error) {
			rows, err := client.Version.Query().Where(amongIDs(ids)).WithDefinition().All(ctx)
			return batch.Index(rows, func(v *ent.Version) string { return v.ID }), err
		})
}

// amongIDs takes more IDs than a statement can have parameters.
func amongIDs(ids []string) func(*sql.Selector) {
	return func(s *sql.Selector) {
		s.Where(sql.P(func(b *sql.Builder) { b.WriteString(s.C("id") + " = ANY(").Arg(ids).WriteString(")") }))
	}
}

// Gate is the latest run of the gate, or nil if problems stopped it first.
func (r *Review) Gate(ctx context.Context) (*Suite, error) {
	return r.pipeline.optionalSuite(ctx, r.GateID)
}

// Backtest is the newest backtest of the review, or nil.
func (r *Review) Backtest(ctx context.Context) (*Suite, error) {
	row, err := batch.Load(ctx, "backtests", r.ID, func(ctx context.Context, ids []string) (map[string]*ent.Suite, error) {
		rows, err := r.pipeline.db.Ent.Suite.Query().Where(suite.ReviewIDIn(ids...), suite.PurposeEQ(suite.PurposeBacktest)).Order(suite.ByID()).All(ctx)
		return batch.Index(rows, func(row *ent.Suite) string { return *row.ReviewID }), err
	})
	return r.pipeline.showSuite(row), err
}

// Events lists comments and steps, oldest first.
func (r *Review) Events(ctx context.Context) ([]*ent.ReviewEvent, error) {
	return batch.Load(ctx, "review events", r.ID, func(ctx context.Context, ids []string) (map[string][]*ent.ReviewEvent, error) {
		rows, err := r.pipeline.db.Ent.ReviewEvent.Query().Where(reviewevent.ReviewIDIn(ids...)).Order(reviewevent.ByID()).All(ctx)
		return batch.Group(rows, func(row *ent.ReviewEvent) string { return row.ReviewID }), err
	})
}

// Authors are the submitter, and those who made the versions and their commits.
func (r *Review) Authors(ctx context.Context) ([]string, error) {
	return authorsOf(ctx, r.pipeline.db.Ent, r.Review)
}

// Approval tells whether the caller may approve the review now.
func (r *Review) Approval(ctx context.Context) (*ApprovalRight, error) {
	return approvalRight(ctx, r.pipeline.db.Ent, r.Review)
}
