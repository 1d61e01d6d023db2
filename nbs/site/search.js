
// The site's builder appends this to Quarto's search script, two of whose functions it replaces.

// A page opened as a file may not fetch(), but it may load a script.
readSearchData = () => (fuseIndex ??= new Promise((resolve, reject) => {
  const onload = () => resolve(new Fuse(searchIndex.sections, kFuseIndexOptions));
  const script = { src: offsetURL("search-index.js"), onload, onerror: reject };
  document.head.append(Object.assign(document.createElement("script"), script));
}));

// "edit", "scene.edit" and "Scene.edit()" all name Scene.edit, whose entry then comes first.
const searchTheText = fuseSearch;
fuseSearch = async (query, ...rest) => {
  const typed = "." + query.trim().replace(/\(\)?$/, "");
  const exactly = ({ name }) => ("." + name).endsWith(typed);
  const loosely = ({ name }) => ("." + name).toLowerCase().endsWith(typed.toLowerCase());
  const named = searchIndex.names.filter(loosely).sort((a, b) => exactly(b) - exactly(a));
  const entries = named.map(({ name, href, text }) => ({ title: name, section: "", href, text }));
  return [...entries.slice(0, 4), ...(await searchTheText(query, ...rest))];
};
