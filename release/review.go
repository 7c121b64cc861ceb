package release

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/plinth/plinth/ent"
	"github.com/plinth/plinth/ent/review"
	"github.com/plinth/plinth/ent/reviewevent"
	"github.com/plinth/plinth/internal/access"
	"github.com/plinth/plinth/internal/audit"
	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/jsonx"
	"github.com/plinth/plinth/internal/store"
)

const maxCommentBytes = 20_000

var openStatuses = []review.Status{review.StatusTesting, review.StatusFailed, review.StatusPending, review.StatusApproved}

// Submit bundles the subjects with their unreleased dependencies, and starts the gate.
// The same versions again give the review that is open, and run its gate again if that failed.
func (p *Pipeline) Submit(ctx context.Context, subjects []string, note string, wait bool) (*Review, error) {
	note, err := checkText(note)
	if err != nil {
		return nil, err
	}
	if len(subjects) == 0 {
		return nil, fault.New(fault.Invalid, "name at least one subject, such as Agent/support")
	}
	var row *ent.Review
	if err := p.write(ctx, access.Definition, func(tx *store.Tx, prod view) error {
		over, err := prod.bundle(ctx, subjects)
		if err != nil {
			return err
		}
		if len(over) == 0 {
			return fault.New(fault.Conflict, "production has %s already, so there is nothing to review", strings.Join(subjects, ", "))
		}
		row, err = p.submit(ctx, tx, prod, over, note)
		return err
	}); err != nil {
		return nil, err
	}
	return p.reviewAfter(ctx, row.ID, wait)
}

func (p *Pipeline) submit(ctx context.Context, tx *store.Tx, prod view, over versionSet, note string) (*ent.Review, error) {
	var subjects, versionIDs []string
	for _, key := range over.keys() {
		subjects, versionIDs = append(subjects, key.String()), append(versionIDs, over[key].ID)
	}
	open, err := openReviews(ctx, tx)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(open, func(other *ent.Review) bool { return slices.Equal(other.Versions, versionIDs) }); i >= 0 {
		if open[i].Status == review.StatusFailed {
			return open[i], p.restartGate(ctx, tx, prod, open[i], "It was submitted again.")
		}
		_, err := p.restartIfStale(ctx, tx, prod, open[i])
		return open[i], err
	}
	row, err := tx.Ent.Review.Create().SetStatus(review.StatusTesting).SetNote(note).SetSubmittedBy(callerName(ctx)).
		SetSubjects(subjects).SetVersions(versionIDs).Save(ctx)
	if err != nil {
		return nil, err
	}
	if err := p.step(ctx, tx, row, reviewevent.KindSubmitted, note); err != nil {
		return nil, err
	}
	for _, other := range open {
		covered := !slices.ContainsFunc(other.Subjects, func(subject string) bool { return !slices.Contains(subjects, subject) })
		if covered && other.Status != review.StatusApproved {
			if err := p.advance(ctx, tx, other, review.StatusSuperseded, reviewevent.KindSuperseded, "Review "+row.ID+" took its place."); err != nil {
				return nil, err
			}
		}
	}
	return row, p.startGate(ctx, tx, prod, row)
}

func openReviews(ctx context.Context, tx *store.Tx) ([]*ent.Review, error) {
	return tx.Ent.Review.Query().Where(review.StatusIn(openStatuses...)).Order(review.ByID()).All(ctx)
}

func checkText(text string) (string, error) {
	if len(text) > maxCommentBytes {
		return "", fault.New(fault.Invalid, "a note or comment has at most %d bytes", maxCommentBytes)
	}
	return strings.TrimSpace(jsonx.Clean(text)), nil
}

// onReview changes one review under the tenant's lock, for a caller who may write the object.
func (p *Pipeline) onReview(ctx context.Context, object, id string, do func(*store.Tx, view, *ent.Review) error) (*Review, error) {
	if err := p.write(ctx, object, func(tx *store.Tx, prod view) error {
		row, err := byID(ctx, "review", id, tx.Ent.Review.Get)
		if err != nil {
			return err
		}
		return do(tx, prod, row)
	}); err != nil {
		return nil, err
	}
	return p.Review(ctx, id)
}

// Comment adds to a review's thread. A subject attaches the comment to one of its items.
func (p *Pipeline) Comment(ctx context.Context, id, text, subject string) (*Review, error) {
	text, err := checkText(text)
	if err != nil {
		return nil, err
	}
	if text == "" {
		return nil, fault.New(fault.Invalid, "the comment is empty")
	}
	return p.onReview(ctx, access.Release, id, func(tx *store.Tx, prod view, row *ent.Review) error {
		if subject != "" {
			key, err := prod.stored.find(subject)
			if err != nil {
				return err
			}
			if subject = key.String(); !slices.Contains(row.Subjects, subject) {
				return fault.New(fault.Invalid, "review %s has no item %s", id, subject)
			}
		}
		return recordEvent(ctx, tx, row, reviewevent.KindCommented, text, subject)
	})
}

// Reject closes an open review. A reviewer may, and so may its submitter.
func (p *Pipeline) Reject(ctx context.Context, id, comment string) (*Review, error) {
	comment, err := checkText(comment)
	if err != nil {
		return nil, err
	}
	return p.onReview(ctx, access.Release, id, func(tx *store.Tx, _ view, row *ent.Review) error {
		if err := access.Require(ctx, access.Review, access.Write); err != nil && row.SubmittedBy != callerName(ctx) {
			return err
		}
		if !slices.Contains(openStatuses, row.Status) {
			return errStatus(row)
		}
		if err := row.Update().SetDecidedBy(callerName(ctx)).SetDecidedAt(time.Now()).SetSelfApproved(false).Exec(ctx); err != nil {
			return err
		}
		return p.advance(ctx, tx, row, review.StatusRejected, reviewevent.KindRejected, comment)
	})
}

// errStatus says what a review's status keeps from being done.
func errStatus(row *ent.Review) error {
	return fault.New(fault.Conflict, "review %s %s", row.ID, map[review.Status]string{
		review.StatusTesting:    "is still running its gate",
		review.StatusFailed:     "was stopped by its gate",
		review.StatusPending:    "waits for a reviewer's approval",
		review.StatusApproved:   "is approved already",
		review.StatusRejected:   "was rejected",
		review.StatusPromoted:   "is promoted already",
		review.StatusRolledBack: "was rolled back; submit its versions again for a fresh approval",
		review.StatusSuperseded: "was superseded by a later one",
	}[row.Status])
}

// advance gives a review its next status, and records the step.
func (p *Pipeline) advance(ctx context.Context, tx *store.Tx, row *ent.Review, status review.Status, kind reviewevent.Kind, text string) error {
	if row.Status == review.StatusApproved && status != review.StatusPromoted {
		if err := p.rollouts.loseApproval(ctx, tx, row.ID); err != nil {
			return err
		}
	}
	row.Status = status
	if err := tx.Ent.Review.UpdateOneID(row.ID).SetStatus(status).Exec(ctx); err != nil {
		return err
	}
	return p.step(ctx, tx, row, kind, text)
}

func (p *Pipeline) step(ctx context.Context, tx *store.Tx, row *ent.Review, kind reviewevent.Kind, text string) error {
	return recordEvent(ctx, tx, row, kind, text, "")
}

var auditActions = map[reviewevent.Kind]string{
	reviewevent.KindSubmitted: "review.submit", reviewevent.KindCommented: "review.comment",
	reviewevent.KindGatePassed: "gate.pass", reviewevent.KindGateFailed: "gate.fail", reviewevent.KindGateRestarted: "gate.restart",
	reviewevent.KindApproved: "review.approve", reviewevent.KindRejected: "review.reject", reviewevent.KindSuperseded: "review.supersede",
	reviewevent.KindPromoted: "review.promote", reviewevent.KindRolledBack: "review.rollback",
}

// recordEvent adds to the review's thread and to the audit log.
func recordEvent(ctx context.Context, tx *store.Tx, row *ent.Review, kind reviewevent.Kind, text, subject string) error {
	text = jsonx.Clean(text)
	if err := tx.Ent.ReviewEvent.Create().SetReviewID(row.ID).SetKind(kind).SetAuthor(callerName(ctx)).SetText(text).SetSubject(subject).Exec(ctx); err != nil {
		return err
	}
	detail := fields{"subjects": row.Subjects, "versions": row.Versions}
	if text != "" {
		detail["text"] = text
	}
	if kind == reviewevent.KindApproved {
		detail["selfApproved"] = row.SelfApproved
	}
	return audit.Record(ctx, tx, auditActions[kind], "Review/"+row.ID, detail)
}
