// CodeMirror, set up for Flink's SQL.
import * as cm from "../lib/codemirror.js";

const dialect = cm.SQLDialect.define({
  identifierQuotes: "`",
  keywords: `all and as asc between by case cast create cross cube cumulate day define desc describe descriptor distinct drop
    else end enforced except execute exists explain false filter for from full function group having hop hour if in inner
    insert intersect interval into is join key lateral left like limit match_recognize measures metadata minute month not null
    of on or order outer over overwrite partition partitioned pattern preceding primary range right rollup rows second select
    session set show statement system_time table temporary then true try_cast tumble unbounded union unnest values view
    watermark when where window with year begin`.replace(/\s+/g, " "),
  types: "array bigint binary boolean bytes char date decimal double float int integer map multiset row smallint string time timestamp timestamp_ltz tinyint varbinary varchar",
});

const look = cm.EditorView.theme({
  "&": { height: "100%", color: "var(--text)" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { font: "13px/1.65 var(--mono)", fontVariantLigatures: "none" },
  ".cm-content": { padding: "12px 12px 12px 0" },
  ".cm-cursor": { borderColor: "var(--text)" },
  ".cm-gutters": { background: "var(--surface)", color: "var(--faint)", border: "none", padding: "0 6px 0 10px" },
  ".cm-activeLineGutter": { background: "none", color: "var(--text)" },
  ".cm-selectionBackground, &.cm-focused > .cm-scroller > .cm-selectionLayer .cm-selectionBackground": { background: "var(--selection)" },
  ".cm-placeholder": { color: "var(--faint)" },
  ".cm-tooltip": { background: "var(--surface)", border: "1px solid var(--edge)", borderRadius: "6px", overflow: "hidden", maxWidth: "600px" },
  ".cm-tooltip-autocomplete > ul > li[aria-selected]": { background: "var(--selection)", color: "var(--text)" },
  ".cm-lintRange-error": { backgroundImage: "none", textDecoration: "underline wavy var(--error)", textUnderlineOffset: "4px", textDecorationSkipInk: "none" },
  ".tok-keyword": { color: "var(--violet)" },
  ".tok-typeName": { color: "var(--accent)" },
  ".tok-string": { color: "var(--good)" },
  ".tok-number, .tok-bool": { color: "var(--warning)" },
  ".tok-comment": { color: "var(--muted)" },
});

/** Left to type over a selection itself, the browser writes style attributes, which the page's policy forbids. */
function typeOver(event, view) {
  if (event.inputType !== "insertText" || view.state.selection.main.empty) return false;
  view.dispatch(view.state.replaceSelection(event.data), { userEvent: "input.type", scrollIntoView: true });
  return true;
}

export class SqlView {
  /** Handlers.current has the latest {value, onValue, onRun}. */
  constructor(host, label, placeholder, handlers) {
    const run = () => {
      handlers.current.onRun?.();
      return true;
    };
    // In a shadow root CodeMirror adopts its style sheet. Elsewhere it writes a style element, which the page's policy forbids.
    const root = host.attachShadow({ mode: "open" });
    this.view = new cm.EditorView({
      root,
      parent: root,
      doc: handlers.current.value,
      extensions: [
        cm.keymap.of([{ key: "Mod-Enter", run }, ...cm.closeBracketsKeymap, ...cm.defaultKeymap, ...cm.historyKeymap]),
        cm.sql({ dialect, upperCaseKeywords: true }),
        cm.syntaxHighlighting(cm.classHighlighter),
        cm.autocompletion({ activateOnTyping: false, icons: false }),
        cm.lineNumbers(), cm.highlightActiveLineGutter(), cm.history(), cm.drawSelection(), cm.bracketMatching(), cm.closeBrackets(),
        cm.placeholder(placeholder), cm.EditorView.lineWrapping,
        cm.EditorView.contentAttributes.of({ "aria-label": label }),
        cm.EditorView.updateListener.of((update) => update.docChanged && handlers.current.onValue(update.state.doc.toString())),
        cm.EditorView.domEventHandlers({ beforeinput: typeOver }),
        look,
      ],
    });
  }

  setText(text) {
    const { doc } = this.view.state;
    if (text !== doc.toString()) this.view.dispatch({ changes: { from: 0, to: doc.length, insert: text } });
  }

  /** Underlines the word at each error. */
  mark(errors) {
    const { state } = this.view;
    const diagnostics = errors.filter((error) => error.line > 0).map((error) => {
      const from = this.#offset(error);
      return { from, to: state.wordAt(from)?.to ?? Math.min(from + 1, state.doc.length), severity: "error", message: error.message };
    });
    this.view.dispatch(cm.setDiagnostics(state, diagnostics));
  }

  goTo(error) {
    this.view.dispatch({ selection: { anchor: this.#offset(error) }, scrollIntoView: true });
    this.view.focus();
  }

  destroy() {
    this.view.destroy();
  }

  /** The node counts columns in code points, from 1. */
  #offset({ line, column }) {
    const { doc } = this.view.state;
    const { from, text } = doc.line(Math.min(Math.max(line, 1), doc.lines));
    return from + [...text].slice(0, Math.max(column - 1, 0)).join("").length;
  }
}
