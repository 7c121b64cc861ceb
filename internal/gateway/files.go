package gateway

import (
	"net/http"
	"strings"

	"github.com/plinth/plinth/internal/access"
	"github.com/plinth/plinth/internal/fault"
)

// maxUploadBytes caps a multipart request. gqlgen keeps a large one's files on disk.
const maxUploadBytes = 256 << 20

func isUpload(r *http.Request) bool {
	return strings.HasPrefix(r.Header.Get("Content-Type"), "multipart/form-data")
}

// serveFile passes a download on with its caller.
func (g *Gateway) serveFile(w http.ResponseWriter, r *http.Request) {
	switch caller, err := g.authenticate(r.Context(), credentialsOf(r)); {
	case err == nil:
		g.config.Files.ServeHTTP(w, r.WithContext(access.With(r.Context(), caller)))
	case fault.Is(err, fault.Unauthenticated):
		answer(w, http.StatusUnauthorized, fault.As(err).Message)
	default:
		answer(w, http.StatusServiceUnavailable, errNoDatabase.Message)
	}
}
