package release

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/plinth/plinth/ent"
	"github.com/plinth/plinth/ent/review"
	"github.com/plinth/plinth/ent/reviewevent"
	"github.com/plinth/plinth/ent/version"
	"github.com/plinth/plinth/internal/access"
	"github.com/plinth/plinth/internal/batch"
	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/store"
)

// ApprovalRight says whether a caller may approve a review.
type ApprovalRight struct {
	Allowed bool
	// Reason is why not or, where an author is allowed, why that is.
	Reason string

	refusal error
}

func refusing(err error) *ApprovalRight { return &ApprovalRight{Reason: err.Error(), refusal: err} }

func authorsOf(ctx context.Context, client *ent.Client, row *ent.Review) ([]string, error) {
	versions, err := batch.Related(ctx, "authors", slices.Concat(row.Versions, row.Pinned), func(ctx context.Context, ids []string) (map[string]*ent.Version, error) {
		rows, err := client.Version.Query().Where(amongIDs(ids)).Select(version.FieldAuthor, version.FieldCommitAuthor).All(ctx)
		return batch.Index(rows, func(v *ent.Version) string { return v.ID }), err
	})
	authors := []string{row.SubmittedBy}
	for _, v := range versions {
		authors = append(authors, v.Author, v.CommitAuthor)
	}
	slices.Sort(authors)
	return slices.DeleteFunc(slices.Compact(authors), func(name string) bool { return name == "" }), err
}

// approvalRight lets an author approve only where every reviewer is one, and the submitter only where there is no other reviewer at all.
// So naming a colleague as a commit's author does not get the submitter around them.
func approvalRight(ctx context.Context, client *ent.Client, row *ent.Review) (*ApprovalRight, error) {
	if err := access.Require(ctx, access.Review, access.Write); err != nil {
		return refusing(fault.New(fault.Forbidden, "only a reviewer or an admin may approve")), nil
	}
	if row.Status != review.StatusPending {
		return refusing(errStatus(row)), nil
	}
	authors, err := authorsOf(ctx, client, row)
	caller := callerName(ctx)
	if err != nil || !slices.Contains(authors, caller) {
		return &ApprovalRight{Allowed: true}, err
	}
	others, err := batch.Shared(ctx, "reviewers", func(ctx context.Context) ([]string, error) {
		return access.Holders(ctx, client, access.Review, access.Write)
	})
	if err != nil {
		return nil, err
	}
	others = slices.DeleteFunc(slices.Clone(others), func(name string) bool { return name == caller })
	if impartial := slices.DeleteFunc(slices.Clone(others), func(name string) bool { return slices.Contains(authors, name) }); len(impartial) > 0 {
		others = impartial
	} else if caller != row.SubmittedBy || len(others) == 0 {
		return &ApprovalRight{Allowed: true, Reason: "you are an author, but this tenant has no reviewer who is not; the audit log will say so"}, nil
	}
	const named = 5
	return refusing(fault.New(fault.Forbidden, "you are an author of this change, so another reviewer must approve it: %s", strings.Join(others[:min(named, len(others))], ", "))), nil
}

// Approve is a reviewer's consent to the exact versions that the gate tested.
func (p *Pipeline) Approve(ctx context.Context, id, comment string) (*Review, error) {
	if err := access.Require(ctx, access.Review, access.Write); err != nil {
		return nil, err
	}
	comment, err := checkText(comment)
	if err != nil {
		return nil, err
	}
	var right *ApprovalRight
	if err := p.ifCurrent(ctx, id, func(tx *store.Tx, row *ent.Review) (err error) {
		if right, err = approvalRight(ctx, tx.Ent, row); err != nil {
			return err
		}
		return right.refusal
	}, func(tx *store.Tx, row *ent.Review) error {
		row, err := row.Update().SetDecidedBy(callerName(ctx)).SetDecidedAt(time.Now()).SetSelfApproved(right.Reason != "").Save(ctx)
		if err != nil {
			return err
		}
		return p.advance(ctx, tx, row, review.StatusApproved, reviewevent.KindApproved, comment)
	}); err != nil {
		return nil, err
	}
	return p.Review(ctx, id)
}
