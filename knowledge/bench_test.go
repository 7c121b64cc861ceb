package knowledge

import (
	"context"
	"hash/fnv"
	"log/slog"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/plinth/plinth/ent/evaluation"
	"github.com/plinth/plinth/internal/clock"
	"github.com/plinth/plinth/internal/dbtest"
	"github.com/plinth/plinth/internal/tenancy"
	"github.com/plinth/plinth/knowledge/chunk"
	"github.com/plinth/plinth/knowledge/index"
	"github.com/plinth/plinth/spec"
)

const (
	benchChunks  = 100_000
	benchQueries = 100
)

// largeTrial loads chunks that are random draws of the sentences of the BEIR folder in PLINTH_BENCH_COLLECTION.
func largeTrial(b *testing.B, sentencesEach int, embedding string) (context.Context, *trial) {
	folder := os.Getenv("PLINTH_BENCH_COLLECTION")
	require.NotEmpty(b, folder, "set PLINTH_BENCH_COLLECTION to a folder in the BEIR layout")
	read := func(name string) []entry {
		file, err := os.Open(filepath.Join(folder, name))
		require.NoError(b, err)
		defer func() { require.NoError(b, file.Close()) }()
		entries, err := readEntries(name, file)
		require.NoError(b, err)
		return entries
	}
	var sentences []string
	for _, document := range read("corpus.jsonl") {
		sentences = append(sentences, strings.SplitAfter(document.Text, ". ")...)
	}
	random, c := rand.New(rand.NewPCG(1, 1)), &collection{Queries: read("queries.jsonl")}
	c.Queries = c.Queries[:min(benchQueries, len(c.Queries))]
	for len(c.Documents) < benchChunks {
		var text string
		for range sentencesEach {
			text += sentences[random.IntN(len(sentences))] + " "
		}
		if chunk.Tokens(text) < 200 {
			c.Documents = append(c.Documents, entry{ID: len(c.Documents), Text: text})
		}
	}

	db := dbtest.New(b)
	ctx := dbtest.Tenant(b, db)
	tenantID, _ := tenancy.From(ctx)
	definitions := &spec.Set{
		KnowledgeBases: map[string]*spec.KnowledgeBase{"large": {Embedding: embedding}},
		Models:         map[string]*spec.Model{embedding: {}},
	}
	base, err := baseIn(definitions, tenantID, "large")
	require.NoError(b, err)
	service := &Service{Config: Config{DB: db, Models: newTopics(), Log: slog.Default()}}
	t := &trial{Service: service, collection: c, base: base, progress: func(evaluation.Status, int, int) {}}
	require.NoError(b, t.load(ctx))
	return ctx, t
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// BenchmarkKeywordSearch times whole searches against an OR query ranked by ts_rank over GIN, query by query in turn.
func BenchmarkKeywordSearch(b *testing.B) {
	ctx, t := largeTrial(b, 4, "")
	for _, statement := range []string{
		`CREATE TABLE baseline AS SELECT ordinal, content->>'text' AS text, to_tsvector('english', content->>'text') AS words FROM knowledge_passages`,
		`CREATE INDEX ON baseline USING gin (words)`, `VACUUM ANALYZE`,
	} {
		_, err := t.DB.Pool.Exec(ctx, statement)
		require.NoError(b, err)
	}
	var ours, theirs []float64
	for b.Loop() {
		for _, q := range t.Queries {
			var anyWord string
			require.NoError(b, t.DB.Pool.QueryRow(ctx, `SELECT replace(plainto_tsquery('english', $1)::text, '&', '|')`, q.Text).Scan(&anyWord))
			started := time.Now()
			_, err := t.search(ctx, t.base, query{text: q.Text, topK: cutoff})
			require.NoError(b, err)
			between := time.Now()
			_, err = t.DB.Pool.Exec(ctx, `SELECT text FROM baseline WHERE words @@ $1::tsquery ORDER BY ts_rank(words, $1::tsquery) DESC LIMIT 10`, anyWord)
			require.NoError(b, err)
			ours, theirs = append(ours, clock.Milliseconds(between.Sub(started))), append(theirs, clock.Milliseconds(time.Since(between)))
		}
	}
	b.ReportMetric(median(ours), "bm25-ms")
	b.ReportMetric(median(theirs), "ts_rank-ms")
	b.ReportMetric(median(theirs)/median(ours), "times-as-fast")
}

// BenchmarkVectorRecall compares the vector leg's first ten with those of an exact search.
func BenchmarkVectorRecall(b *testing.B) {
	ctx, t := largeTrial(b, 2, "topics")
	space, err := t.ownSpace(ctx, t.base)
	require.NoError(b, err)
	var times []float64
	agreed := 0
	for b.Loop() {
		for _, q := range t.Queries {
			started := time.Now()
			result, err := t.search(ctx, t.base, query{text: q.Text, topK: cutoff, upTo: Vector})
			require.NoError(b, err)
			times = append(times, clock.Milliseconds(time.Since(started)))
			require.NoError(b, index.Read(ctx, t.DB.Pool, t.base.key, func(reader *index.Reader) error {
				exact, err := reader.NearestExact(ctx, space, t.Models.(*topics).vector(q.Text), nil, cutoff)
				for _, hit := range result.Legs[0].hits[:cutoff] {
					if slices.Contains(index.Ordinals(exact), hit.Ordinal) {
						agreed++
					}
				}
				return err
			}))
		}
	}
	b.ReportMetric(float64(agreed)/float64(cutoff*len(times)), "recall@10")
	b.ReportMetric(median(times), "search-ms")
}

// topics stands in for an embedding model, which would take hours on so many chunks. A text's
// vector is the sum of two of 1,000 topics and noise, with less variance on each later axis.
type topics struct {
	Models
	centres [1000][384]float32
}

func newTopics() *topics {
	t, random := &topics{}, rand.New(rand.NewPCG(2, 2))
	for i := range t.centres {
		for axis := range t.centres[i] {
			t.centres[i][axis] = float32(random.NormFloat64())
		}
	}
	return t
}

func (t *topics) vector(text string) []float32 {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(text))
	random := rand.New(rand.NewPCG(hash.Sum64(), 0))
	main, side := &t.centres[random.IntN(len(t.centres))], &t.centres[random.IntN(len(t.centres))]
	vector := make([]float32, len(main))
	for axis := range vector {
		vector[axis] = (main[axis] + side[axis]/2 + float32(random.NormFloat64())) / float32(math.Sqrt(float64(axis+10)))
	}
	return vector
}

func (t *topics) Embed(_ context.Context, _ ModelCall, texts []string) (vectors [][]float32, _ Usage, _ error) {
	for _, text := range texts {
		vectors = append(vectors, t.vector(text))
	}
	return vectors, Usage{}, nil
}
