// Package pdf takes words, rules and images from a PDF with PDFium, and has scanned pages read by OCR.
package pdf

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"image"
	"image/draw"
	"image/jpeg"
	"math"
	"slices"
	"sync"

	"github.com/klippa-app/go-pdfium"
	pdfiumerrors "github.com/klippa-app/go-pdfium/errors"
	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"
	"github.com/klippa-app/go-pdfium/responses"

	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/knowledge/parse/internal/content"
	"github.com/plinth/plinth/knowledge/parse/internal/layout"
	"github.com/plinth/plinth/knowledge/parse/internal/ocr"
)

// The parsers of a chain, which is tried for each page.
const (
	Layout = "layout"
	OCR    = "ocr"
)

const (
	maxPages = 5000
	// pictureSide is the longest side, in pixels, of a picture that is kept.
	pictureSide = 1600
)

type reader struct {
	lib     pdfium.Pdfium
	file    references.FPDF_DOCUMENT
	chain   []string
	engine  func() (*ocr.Engine, error)
	styles  map[fontKey]*layout.Style
	gallery content.Gallery
	// shown holds the pictures already given, so that a logo is not on every page.
	shown map[[sha256.Size]byte]bool
	// unread counts the pages that hold something, and that no parser of the chain could read.
	unread int
	// hasText is set once a page has had text of its own.
	hasText bool
}

// Read calls progress after each page, and with a total of 0 while PDFium is being compiled.
func Read(data []byte, password string, chain []string, progress func(done, total int)) (*content.Document, error) {
	lib, err := start(func() { progress(0, 0) })
	if err != nil {
		return nil, err
	}
	defer func() { _ = lib.Close() }()
	document := &content.Document{}
	r := &reader{
		lib: lib, chain: chain, engine: sync.OnceValues(ocr.Find), gallery: content.Gallery{Document: document},
		styles: map[fontKey]*layout.Style{}, shown: map[[sha256.Size]byte]bool{},
	}
	if document.Pages, err = r.open(data, password); err != nil {
		return nil, err
	}
	progress(0, document.Pages)

	outline := map[int][]string{}
	if marks, err := lib.GetBookmarks(&requests.GetBookmarks{Document: r.file}); err == nil { // they only help to find headings
		collectTitles(marks.Bookmarks, outline)
	}
	var pages []*layout.Page
	for index := range document.Pages {
		var page *layout.Page
		if err := attempt(func() { page = r.page(index) }); fault.As(err) != nil {
			return nil, fault.New(fault.As(err).Code, "page %d: %s", index+1, err)
		} else if err != nil {
			return nil, fault.New(content.Corrupt, "page %d is damaged: %.200s", index+1, err)
		}
		page.Number, page.Outline = index+1, outline[index]
		pages = append(pages, page)
		progress(index+1, document.Pages)
	}
	if r.unread > 0 {
		if !slices.ContainsFunc(pages, func(page *layout.Page) bool { return len(page.Words) > 0 }) {
			return nil, fault.New(content.OCRUnavailable, "the file is a scan, and the chain for pdf has no ocr")
		}
		document.Warn("scanned pages were not read, since the chain for pdf has no ocr: %d of %d", r.unread, document.Pages)
	}
	document.Blocks = layout.Blocks(pages)
	return document, nil
}

func (r *reader) open(data []byte, password string) (pages int, err error) {
	opened, err := r.lib.OpenDocument(&requests.OpenDocument{File: &data, Password: &password})
	switch {
	case errors.Is(err, pdfiumerrors.ErrPassword) && password == "":
		return 0, fault.New(content.Locked, "the file is locked with a password")
	case errors.Is(err, pdfiumerrors.ErrPassword):
		// Many files are encrypted only to restrict printing, and open with no password.
		if pages, err := r.open(data, ""); !fault.Is(err, content.Locked) {
			return pages, err
		}
		return 0, fault.New(content.Locked, "the password is wrong")
	case errors.Is(err, pdfiumerrors.ErrSecurity):
		return 0, fault.New(content.Locked, "the file is encrypted by a scheme other than a password")
	case err != nil:
		return 0, content.Damaged("a PDF", "PDFium cannot make out its structure")
	}
	r.file = opened.Document
	counted, err := r.lib.FPDF_GetPageCount(&requests.FPDF_GetPageCount{Document: r.file})
	if err != nil {
		return 0, content.Damaged("a PDF", err)
	}
	if counted.PageCount > maxPages {
		return 0, fault.New(fault.LimitExceeded, "the file has %d pages, and the limit is %d", counted.PageCount, maxPages)
	}
	return counted.PageCount, nil
}

func collectTitles(marks []responses.GetBookmarksBookmark, byPage map[int][]string) {
	for _, mark := range marks {
		target := mark.DestInfo
		if target == nil && mark.ActionInfo != nil {
			target = mark.ActionInfo.DestInfo
		}
		if target != nil {
			byPage[target.PageIndex] = append(byPage[target.PageIndex], mark.Title)
		}
		collectTitles(mark.Children, byPage)
	}
}

// sheet is a page as PDFium has it.
type sheet struct {
	handle requests.Page
	number int
	bounds layout.Box
	// displayed maps the page's space to that of a rendering.
	displayed matrix
}

func (r *reader) page(index int) *layout.Page {
	s := sheet{handle: requests.Page{ByIndex: &requests.PageByIndex{Document: r.file, Index: index}}, number: index + 1}
	box := must(r.lib.FPDF_GetPageBoundingBox(&requests.FPDF_GetPageBoundingBox{Page: s.handle})).Rect
	s.bounds = boxOf(box.Left, box.Bottom, box.Right, box.Top)
	s.displayed = view(s.bounds, int(must(r.lib.FPDFPage_GetRotation(&requests.FPDFPage_GetRotation{Page: s.handle})).PageRotation))

	glyphs, unmapped := r.glyphs(s.handle)
	drawn := r.graphics(s.handle)
	pictures := drawn.pictures(s.bounds)
	state := assess(glyphs, unmapped, pictures, drawn.paths, s.bounds)
	if state == garbled {
		glyphs = nil
	}
	if r.wantsOCR(state) {
		page := r.scan(must(r.engine()), s)
		// Unless OCR comes first, it must find more than the page's own text has.
		enough := len(glyphs) + len(glyphs)/2
		if r.chain[0] == OCR {
			enough = 0
		}
		if letters(page.Words) > enough || !slices.Contains(r.chain, Layout) {
			return page
		}
	} else if state == garbled || state == scanned {
		r.unread++
	}
	r.hasText = r.hasText || state == typed && len(glyphs) > 0
	return r.typeset(s, glyphs, drawn, pictures)
}

func (r *reader) wantsOCR(state textState) bool {
	switch {
	case r.chain[0] == OCR:
		return true
	case state == typed || !slices.Contains(r.chain, OCR):
		return false
	case state == stamped && r.hasText:
		_, err := r.engine() // among typed pages it is more likely a slide, which can do without
		return err == nil
	}
	return true
}

func letters(words []*layout.Word) int {
	total := 0
	for _, word := range words {
		total += len([]rune(word.Text))
	}
	return total
}

func (r *reader) typeset(s sheet, glyphs []glyph, drawn *graphics, pictures []raster) *layout.Page {
	direction := mainDirection(glyphs)
	upright := view(s.bounds, direction)
	size := upright.box(s.bounds)
	page := &layout.Page{Width: size.Width(), Height: size.Height(), Words: words(glyphs, s.bounds, direction)}
	for _, rule := range drawn.rules {
		page.Rules = append(page.Rules, upright.box(rule))
	}
	for _, dot := range drawn.dots {
		page.Dots = append(page.Dots, upright.box(dot))
	}
	for _, shade := range drawn.shades {
		page.Shades = append(page.Shades, upright.box(shade.Box))
	}
	for _, picture := range pictures {
		if r.shown[picture.sum] || isBackground(picture, glyphs) {
			continue
		}
		if r.shown[picture.sum] = true; len(r.shown) > content.MaxImages {
			r.gallery.Document.Warn("images after the first %d were left out", content.MaxImages)
			break
		}
		page.Figures = append(page.Figures, layout.Figure{Box: upright.box(picture.Box), Block: r.gallery.Block(r.photograph(s, picture), s.number, "")})
	}
	return page
}

// isBackground reports whether an image lies behind text, as a scan does behind the text that was read from it.
func isBackground(picture raster, glyphs []glyph) bool {
	text, covered := 0, 0.0
	for _, g := range glyphs {
		if picture.Holds(g.box) {
			text, covered = text+1, covered+g.box.Area()
		}
	}
	return text >= 100 && covered > 0.05*picture.Area()
}

func (r *reader) scan(engine *ocr.Engine, s sheet) *layout.Page {
	dpi := max(1, int(min(ocr.DPI, 72*math.Sqrt(ocr.MaxPixels/s.bounds.Area()))))
	rendered := must(r.lib.RenderPageInDPI(&requests.RenderPageInDPI{Page: s.handle, DPI: dpi, ImageFormat: requests.RenderImageFormatGrayscale}))
	defer rendered.Cleanup()
	return must(engine.Read(rendered.Result.RenderedImage.(*image.Gray), dpi))
}

// photograph renders a picture's part of the page, which gives it its masks, its rotation and the labels drawn over it.
func (r *reader) photograph(s sheet, picture raster) []byte {
	box := s.displayed.box(picture.Box)
	dpi := 72 * min(max(math.Sqrt(picture.pixels/box.Area()), 1.5), pictureSide/max(box.Width(), box.Height()))
	rendered := must(r.lib.RenderPageInDPI(&requests.RenderPageInDPI{
		Page: s.handle, DPI: max(1, int(dpi)), Crop: &requests.RenderPageCrop{X: box.X0, Y: box.Y0, Width: box.Width(), Height: box.Height()},
	}))
	defer rendered.Cleanup()
	var encoded bytes.Buffer
	_ = jpeg.Encode(&encoded, onWhite(rendered.Result), &jpeg.Options{Quality: 88}) // to memory, and of a size that fits
	return encoded.Bytes()
}

func onWhite(rendered responses.RenderPage) image.Image {
	if !rendered.HasTransparency {
		return rendered.RenderedImage
	}
	// PDFium's colours are not multiplied by their alpha, as those of an image.RGBA should be.
	source := rendered.RenderedImage.(*image.RGBA)
	flat := image.NewRGBA(source.Rect)
	draw.Draw(flat, flat.Rect, image.White, image.Point{}, draw.Src)
	draw.Draw(flat, flat.Rect, (*image.NRGBA)(source), image.Point{}, draw.Over)
	return flat
}
