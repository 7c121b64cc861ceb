package knowledge

import (
	"fmt"
	"strconv"
	"time"

	"github.com/plinth/plinth/internal/clock"
	"github.com/plinth/plinth/knowledge/index"
)

// Result is what a search found, and how.
type Result struct {
	Passages []*Passage
	Legs     []*Leg
	// Degraded says what the search had to go without, and why.
	Degraded []string
	Usage    Usage
}

// Passage is a piece of a document, and where it is from. Runs' journals store it as JSON.
type Passage struct {
	// ID is the version's ID and the passage's position in it.
	ID            string            `json:"id"`
	KnowledgeBase string            `json:"knowledgeBase"`
	Document      string            `json:"document"`
	Version       int               `json:"version"`
	Page          *int              `json:"page,omitzero"`
	Headings      []string          `json:"headings"`
	Text          string            `json:"text"`
	Score         float64           `json:"score"`
	Metadata      map[string]string `json:"metadata,omitempty"`
	// URL links to the version's file, and Images to the pictures that Text describes.
	URL    string   `json:"url"`
	Images []string `json:"images,omitzero"`
}

// Citation names the passage's source for a reader.
func (p *Passage) Citation() string {
	citation := fmt.Sprintf("%s, version %d", p.Document, p.Version)
	if p.Page != nil {
		citation += fmt.Sprintf(", page %d", *p.Page)
	}
	return citation
}

// Leg is the order that one stage gave.
type Leg struct {
	Stage      Stage        `json:"stage"`
	DurationMs float64      `json:"durationMs"`
	Candidates []*Candidate `json:"candidates"`

	hits []index.Hit
}

// Candidate is a passage that a stage ranked.
type Candidate struct {
	ID       string  `json:"id"`
	Document string  `json:"document"`
	Score    float64 `json:"score"`
	Preview  string  `json:"preview,omitzero"`
}

func (r *search) addLeg(stage Stage, hits []index.Hit, started time.Time) {
	r.result.Legs = append(r.result.Legs, &Leg{Stage: stage, DurationMs: clock.Milliseconds(time.Since(started)), hits: hits})
}

// PassageID is the same for as long as the version is kept.
func PassageID(passage *index.Passage) string {
	return passage.VersionID + "-" + strconv.Itoa(passage.Position)
}

// describe turns the hits into what callers see.
func (r *search) describe(best []index.Hit) {
	for _, leg := range r.result.Legs {
		for _, hit := range leg.hits {
			found := r.found[hit.Ordinal]
			candidate := &Candidate{ID: PassageID(&found.Passage), Document: found.Document, Score: hit.Score}
			if r.previews {
				candidate.Preview = fmt.Sprintf("%.160s", found.Titled(found.Text))
			}
			leg.Candidates = append(leg.Candidates, candidate)
		}
	}
	for _, hit := range best {
		found := r.found[hit.Ordinal]
		passage := &Passage{
			ID: PassageID(&found.Passage), KnowledgeBase: r.base.Name, Document: found.Document, Version: found.Version,
			Headings: append([]string{}, found.Headings...), Text: found.Text, Score: hit.Score, Metadata: found.Metadata,
			URL: FileURL(found.VersionID), Images: FileURLs(found.Images),
		}
		if found.Page > 0 {
			passage.Page = &found.Page
		}
		r.result.Passages = append(r.result.Passages, passage)
	}
}
