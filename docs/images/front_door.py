"""Make front-door.svg. Needs pdflatex and pdftocairo."""

import subprocess
import tempfile
from pathlib import Path

import symid
from symid.render.drawing import Drawing, draw

# The white card keeps the picture legible on a dark page.
PAGE = r"""\documentclass{article}
%s
\begin{document}
\setbox0\hbox{%s}
\setbox0\hbox{\tikz\node[draw=black!20, fill=white, rounded corners=6pt, inner sep=9pt]
  {$\displaystyle \vcenter{\box0} \qquad %s$};}
\pdfpagewidth\wd0 \pdfpageheight\ht0 \pdfhorigin0pt \pdfvorigin0pt
\shipout\box0
\end{document}
"""


def main():
    result = symid.identify(symid.Graph("X -> M -> Y; X <-> Y"), "P(Y | do(X))")
    source = PAGE % (Drawing.TIKZ_PREAMBLE, draw(result).tikz(), result.latex())
    target = Path(__file__).resolve().with_name("front-door.svg")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "card.tex").write_text(source, encoding="utf-8")
        subprocess.run(["pdflatex", "-interaction=batchmode", "card"], cwd=folder, check=True)
        subprocess.run(["pdftocairo", "-svg", "card.pdf", target], cwd=folder, check=True)


if __name__ == "__main__":
    main()
