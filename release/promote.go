package release

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/plinth/plinth/ent"
	"github.com/plinth/plinth/ent/promotion"
	"github.com/plinth/plinth/ent/review"
	"github.com/plinth/plinth/ent/reviewevent"
	"github.com/plinth/plinth/internal/access"
	"github.com/plinth/plinth/internal/store"
	"github.com/plinth/plinth/spec"
)

// Promote moves prod for the whole of an approved review.
func (p *Pipeline) Promote(ctx context.Context, reviewID string) (*Review, error) {
	if err := access.Require(ctx, access.Release, access.Write); err != nil {
		return nil, err
	}
	if err := p.WithApproved(ctx, reviewID, func(tx *store.Tx, row *ent.Review) error { return p.MoveProd(ctx, tx, row) }); err != nil {
		return nil, err
	}
	return p.Review(ctx, reviewID)
}

// WithApproved runs do under the tenant's lock, if the review is approved and production has
// not moved since its gate ran. If it has, the gate starts again. It checks no permission.
func (p *Pipeline) WithApproved(ctx context.Context, reviewID string, do func(*store.Tx, *ent.Review) error) error {
	return p.ifCurrent(ctx, reviewID, func(_ *store.Tx, row *ent.Review) error {
		if row.Status != review.StatusApproved {
			return errStatus(row)
		}
		return nil
	}, do)
}

// MoveProd is the one way to prod, besides a rollback. It belongs inside WithApproved.
func (p *Pipeline) MoveProd(ctx context.Context, tx *store.Tx, row *ent.Review) error {
	if err := p.rollouts.keepClear(ctx, tx, row); err != nil {
		return err
	}
	shift, err := shiftOf(ctx, tx.Ent, row)
	if err != nil {
		return err
	}
	if err := pointAll(ctx, tx, Prod, row.Versions); err != nil {
		return err
	}
	if err := tx.Ent.Promotion.Create().SetReviewID(row.ID).SetPromotedBy(callerName(ctx)).Exec(ctx); err != nil {
		return err
	}
	if err := p.advance(ctx, tx, row, review.StatusPromoted, reviewevent.KindPromoted, describeMoves(shift.moves())); err != nil {
		return err
	}
	return p.supersedeOvertaken(ctx, tx, row, shift.to)
}

// supersedeOvertaken closes the open reviews that would take a definition back, or have nothing left to move.
func (p *Pipeline) supersedeOvertaken(ctx context.Context, tx *store.Tx, promoted *ent.Review, moved versionSet) error {
	open, err := openReviews(ctx, tx)
	if err != nil {
		return err
	}
	for _, other := range open {
		versions, err := readVersions(ctx, tx.Ent, other.Versions)
		if err != nil {
			return err
		}
		behind := slices.ContainsFunc(versions.keys(), func(key spec.Key) bool { return moved[key] != nil && versions[key].Number < moved[key].Number })
		remains := slices.ContainsFunc(other.Versions, func(id string) bool { return !slices.Contains(promoted.Versions, id) })
		if behind || !remains {
			if err := p.advance(ctx, tx, other, review.StatusSuperseded, reviewevent.KindSuperseded, "Review "+promoted.ID+" was promoted first."); err != nil {
				return err
			}
		}
	}
	return nil
}

// shift is prod's versions of some definitions, before and after. A nil version stands for none.
type shift struct{ from, to versionSet }

// shiftOf leaves out the versions that production had already.
func shiftOf(ctx context.Context, client *ent.Client, row *ent.Review) (shift, error) {
	versions, err := versionsOf(ctx, client, row)
	s, replaced := shift{from: versionSet{}, to: versionSet{}}, slices.Collect(maps.Values(row.Replaced))
	for _, v := range versions {
		if slices.Contains(replaced, v.ID) {
			s.from[keyOf(v)] = v
		}
		if slices.Contains(row.Versions, v.ID) && row.Replaced[v.ID] != v.ID {
			s.to[keyOf(v)] = v
		}
	}
	return s, err
}

// Move is one move of a definition's prod, by version numbers. Nil stands for no version.
type Move struct {
	Kind, Name string
	From, To   *int
}

func (s shift) moves() []*Move {
	number := func(v *ent.Version) *int {
		if v == nil {
			return nil
		}
		return &v.Number
	}
	return each(s.to.keys(), func(key spec.Key) *Move {
		return &Move{Kind: string(key.Kind), Name: key.Name, From: number(s.from[key]), To: number(s.to[key])}
	})
}

func describeMoves(moves []*Move) string {
	number := func(n *int) any {
		if n == nil {
			return "none"
		}
		return *n
	}
	return strings.Join(each(moves, func(m *Move) string {
		return fmt.Sprintf("%s/%s %v → %v", m.Kind, m.Name, number(m.From), number(m.To))
	}), ", ")
}

// Promotion is the move of prod to a review's versions.
type Promotion struct {
	*ent.Promotion
	client *ent.Client
}

func (p *Pipeline) showPromotion(row *ent.Promotion) *Promotion { return &Promotion{row, p.db.Ent} }

// Moves lists what it moved.
func (p *Promotion) Moves(ctx context.Context) ([]*Move, error) {
	s, err := shiftOf(ctx, p.client, p.Edges.Review)
	return s.moves(), err
}

// Promotions lists promotions. An empty subject matches all.
func (p *Pipeline) Promotions(ctx context.Context, subject string, page Page) ([]*Promotion, error) {
	selection, err := page.selection(ctx)
	if err != nil {
		return nil, err
	}
	query := p.db.Ent.Promotion.Query().Where(selection).WithReview().Limit(page.First)
	if subject != "" {
		key, _, err := parseSubject(subject)
		if err != nil {
			return nil, err
		}
		query.Where(promotion.HasReviewWith(listing(review.FieldSubjects, key.String())))
	}
	rows, err := query.All(ctx)
	return each(rows, p.showPromotion), err
}
