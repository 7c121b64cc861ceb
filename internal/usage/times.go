package usage

import (
	"encoding/binary"
	"maps"
	"math"
	"slices"
)

// A time is kept as the nearest power of timeRatio, which is within 1% of it.
const timeRatio = 1.02

// times is a list of pairs: a power in two bytes, and how many times had it in four.
// A power may recur, so two lists are added up by joining them.
type times []byte

const pairSize = 6

// percentile interpolates between the two nearest ranks. It is nil if there are no times.
func (t times) percentile(fraction float64) *float64 {
	counts, total := map[int16]int{}, 0
	for pair := range slices.Chunk(t, pairSize) {
		count := int(binary.BigEndian.Uint32(pair[2:]))
		counts[int16(binary.BigEndian.Uint16(pair))] += count
		total += count
	}
	if total == 0 {
		return nil
	}
	powers := slices.Sorted(maps.Keys(counts))
	at := func(rank int) (ms float64) {
		for _, power := range powers {
			if ms, rank = math.Pow(timeRatio, float64(power)), rank-counts[power]; rank < 0 {
				break
			}
		}
		return ms
	}
	rank, beyond := math.Modf(fraction * float64(total-1))
	return new(at(int(rank))*(1-beyond) + at(int(rank)+1)*beyond)
}
