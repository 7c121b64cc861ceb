package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/plinth/plinth/internal/fault"
)

type review struct {
	ID             string       `json:"id"`
	Status         string       `json:"status"`
	Note           string       `json:"note"`
	SubmittedBy    string       `json:"submittedBy"`
	CreatedAt      time.Time    `json:"createdAt"`
	DecidedBy      string       `json:"decidedBy"`
	SelfApproved   bool         `json:"selfApproved"`
	AffectedAgents []string     `json:"affectedAgents"`
	Problems       []string     `json:"problems"`
	Items          []reviewItem `json:"items"`
	Approval       *struct {
		Allowed bool   `json:"allowed"`
		Reason  string `json:"reason"`
	} `json:"approval,omitempty"`
	Gate   *suite `json:"gate,omitempty"`
	Events []struct {
		Kind      string    `json:"kind"`
		Author    string    `json:"author"`
		Text      string    `json:"text"`
		Subject   string    `json:"subject"`
		CreatedAt time.Time `json:"createdAt"`
	} `json:"events,omitempty"`
}

type reviewItem struct {
	Kind   string           `json:"kind"`
	Name   string           `json:"name"`
	Pinned bool             `json:"pinned"`
	Before *reviewedVersion `json:"before"`
	After  reviewedVersion  `json:"after"`
}

type reviewedVersion struct {
	Number    int    `json:"number"`
	Withdrawn bool   `json:"withdrawn,omitempty"`
	YAML      string `json:"yaml,omitempty"`
}

func (i reviewItem) String() string {
	subject := i.Kind + "/" + i.Name
	switch {
	case i.Pinned:
		subject += fmt.Sprintf("@%d (pinned)", i.After.Number)
	case i.Before == nil:
		subject += fmt.Sprintf(" %d (new)", i.After.Number)
	default:
		subject += fmt.Sprintf(" %d → %d", i.Before.Number, i.After.Number)
	}
	if i.After.Withdrawn {
		return subject + " (rolled back before)"
	}
	return subject
}

func (r review) itemList() string {
	items := make([]string, len(r.Items))
	for i, item := range r.Items {
		items[i] = item.String()
	}
	return strings.Join(items, ", ")
}

func (r review) failure() error {
	switch {
	case r.Status == "PENDING" || r.Status == "APPROVED" || r.Status == "PROMOTED":
		return nil
	case r.Status != reviewFailed:
		return fault.New(fault.Conflict, "review %s is %s", r.ID, r.Status)
	case r.Gate != nil:
		return r.Gate.failure()
	}
	return fault.New(fault.Invalid, "the gate stopped review %s:\n%s", r.ID, strings.Join(r.Problems, "\n"))
}

func (a *app) printGated(r review) {
	if r.Gate != nil {
		a.printSuite(r.Gate)
		a.printf("\n")
	}
	a.printReview(r)
}

// printReview says where a review stands, and what comes next.
func (a *app) printReview(r review) {
	a.printf("Review %s is %s: %s\n", r.ID, r.Status, r.itemList())
	if len(r.AffectedAgents) > 0 {
		a.printf("Agents that it changes: %s\n", strings.Join(r.AffectedAgents, ", "))
	}
	if r.SelfApproved {
		a.printf("%s approved it as one of its authors, since the tenant has no other reviewer.\n", r.DecidedBy)
	}
	switch {
	case r.Status == "PENDING" && r.Approval != nil && !r.Approval.Allowed:
		a.notef("It waits for a reviewer (%s), who goes on with:\n  plinth review approve %s\n", r.Approval.Reason, r.ID)
	case r.Status == "PENDING":
		a.notef("Go on with:\n  plinth review approve %s\n", r.ID)
	case r.Status == "APPROVED":
		a.notef("Go on with:\n  plinth promote %s\n", r.ID)
	}
}
