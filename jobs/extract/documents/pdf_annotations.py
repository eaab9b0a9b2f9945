"""What people have added to a PDF's page: the values of form fields, and comments."""

from collections.abc import Iterator
from ctypes import c_float
from typing import Any

from pypdfium2 import PdfPage, raw

from jobs.extract.documents.pdf_objects import wide_text

# A pop-up repeats its comment, and a link's text only describes the link.
_NO_COMMENTS = (raw.FPDF_ANNOT_POPUP, raw.FPDF_ANNOT_LINK)
_UNSEEN = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW
_CHOICES = (raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX)
_BOXES = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)
_PASSWORD = 1 << 13
_ONLY_TICKED = ("yes", "on", "true", "ja", "oui", "x")


def annotations_of(page: PdfPage) -> Iterator[str]:
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        if annotation := raw.FPDFPage_GetAnnot(page, index):
            try:
                yield _text(page.formenv, annotation)
            finally:
                raw.FPDFPage_CloseAnnot(annotation)


def _text(form: Any, annotation: Any) -> str:
    kind = raw.FPDFAnnot_GetSubtype(annotation)
    if kind in _NO_COMMENTS or raw.FPDFAnnot_GetFlags(annotation) & _UNSEEN:
        return ""
    if kind != raw.FPDF_ANNOT_WIDGET:
        return wide_text(raw.FPDFAnnot_GetStringValue, annotation, b"Contents")
    if not (value := _value(form, annotation).strip()):
        return ""
    label = wide_text(raw.FPDFAnnot_GetStringValue, annotation, b"TU").strip().rstrip(":")
    return f"{label}: {value}" if label and label != value else value


def _value(form: Any, field: Any) -> str:
    kind = raw.FPDFAnnot_GetFormFieldType(form, field)
    if kind in _CHOICES:
        chosen = (
            wide_text(raw.FPDFAnnot_GetOptionLabel, form, field, option)
            for option in range(raw.FPDFAnnot_GetOptionCount(form, field))
            if raw.FPDFAnnot_IsOptionSelected(form, field, option)
        )
        return ", ".join(chosen) or wide_text(raw.FPDFAnnot_GetFormFieldValue, form, field)
    if kind in _BOXES:
        if not raw.FPDFAnnot_IsChecked(form, field):
            return ""
        value = wide_text(raw.FPDFAnnot_GetFormFieldExportValue, form, field)
        if value.lower() in _ONLY_TICKED or value.isdigit():
            return wide_text(raw.FPDFAnnot_GetFormFieldAlternateName, form, field)
        return value
    if kind == raw.FPDF_FORMFIELD_TEXTFIELD:
        is_secret = raw.FPDFAnnot_GetFormFieldFlags(form, field) & _PASSWORD
        return "" if is_secret else wide_text(raw.FPDFAnnot_GetFormFieldValue, form, field)
    # A program that merges files may drop the form, and leave its fields on the pages.
    raw.FPDFAnnot_GetNumberValue(field, b"Ff", flags := c_float())
    is_text = wide_text(raw.FPDFAnnot_GetStringValue, field, b"FT") in ("Tx", "Ch")
    is_shown = is_text and not int(flags.value) & _PASSWORD
    return wide_text(raw.FPDFAnnot_GetStringValue, field, b"V") if is_shown else ""
