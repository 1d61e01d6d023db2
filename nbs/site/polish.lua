-- Small repairs to what pandoc makes of maths and tables.

-- Browsers space a norm's bars as they would a relation, and leave no gap after "log".
local function mathml(kind, tex)
  local formula = pandoc.Pandoc(pandoc.Plain(pandoc.Math(kind, tex)))
  local markup = pandoc.write(formula, "html", { html_math_method = "mathml" })
  markup = markup:gsub(">∥</mo>", ' lspace="0" rspace="0">‖</mo>')
  return (markup:gsub("log</mi><mo>", 'log</mi><mo rspace="0.17em">'))
end

-- MathML does not wrap, so a displayed equation is cut at each wide space into parts that can.
function Math(formula)
  if formula.mathtype == "InlineMath" then
    return pandoc.RawInline("html", mathml("InlineMath", formula.text))
  end
  local parts = pandoc.List()
  for part in (formula.text .. "\\qquad"):gmatch("(.-)\\qquad") do
    parts:insert(mathml("DisplayMath", part))
  end
  return pandoc.RawInline("html", '<span class="equation">' .. table.concat(parts) .. "</span>")
end

local in_cells = {
  Code = function(code) return pandoc.Code((code.text:gsub("\\|", "|"))) end, -- as GitHub reads it
  Str = function(word) return pandoc.Str((word.text:gsub("(%de%-)(%d)", "%1\u{2060}%2"))) end, -- no break in 1e-3
}

-- Each cell of a table with verdicts names its column, for the layout on phones.
function Table(grid)
  local titles = grid.head.rows[1] and grid.head.rows[1].cells:map(function(cell)
    return pandoc.utils.stringify(cell.contents)
  end)
  if titles and titles:includes("verdict") then
    for _, row in ipairs(grid.bodies[1].body) do
      for i, cell in ipairs(row.cells) do
        local text = pandoc.utils.blocks_to_inlines(cell.contents)
        cell.contents = { pandoc.Plain(pandoc.Span(text, { ["data-column"] = titles[i] })) }
      end
    end
  end
  return grid:walk(in_cells)
end
