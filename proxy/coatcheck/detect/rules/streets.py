"""The words and the parts that addresses are made of, as pieces of patterns."""

from coatcheck.detect.rule import NEWLINE, phrases


def _either(words: str) -> str:
    """A pattern for any of these words in lower case, capitalised or in capitals."""
    return "(?i:" + "|".join(word.replace(".", r"\.") for word in phrases(words)) + ")"


POLISH = _either("""ul.; ul; ulic{a,y,ę,ą}; al.; alej{a,e,i,ę,ą,ach}; alei; os.; osiedl{e,u,a}; pl.;
    plac{,u,em}; rond{o,a,zie}; skwer{,ze,u}; bulwar{,ze,u}; ryn{ek,ku}; wybrzeż{e,u}""")
LEADING = _either("""rue; avenue; av.; avda.; avenida; boulevard; bd; bd.; allée; impasse; chemin; quai;
    cours; via; viale; vicolo; piazza; piazzale; corso; largo; strada; calle; c/; carrer; paseo; plaza;
    plaça; camino; carretera; ronda; rua; travessa; praça; estrada; alameda; str.; bulevardul; calea; aleea;
    ulice; náměstí; nám.; námestie; třída; trg; бул.; οδός; λεωφόρος; triq; sráid; πλατεία; rambla; passeig;
    place; route; square; chaussée; piața""")
ENGLISH = _either("""street; st; avenue; ave; road; rd; boulevard; blvd; lane; ln; drive; dr; court; ct;
    place; pl; square; sq; terrace; way; parkway; pkwy; highway; hwy; circle; cir; crescent; close; gardens;
    grove; mews; row; trail; plaza; alley; quay; walk; hill; broadway; turnpike; pike; parade; wharf""")
ENDINGS = """strasse; straße;  gasse; weg; platz; allee; damm; ufer; straat; laan; plein;
    gracht; kade; dijk; singel; dreef; gatan; vägen; gränd; torget; gade; vej; vænget; stræde; veien; vegen;
    gata; katu; kuja; polku; vei; vegur; braut; stræti; stigen; backen; steig; pfad; chaussee; markt; ntie;
    stie; itie; atie"""
GLUED = _either(f"{ENDINGS}; str.; str")
TRAILING = _either("""strasse; straße; str.; gasse; weg; platz; allee; ring; utca; u.; út; útja; tér;
    körút; krt.; rkp.; ulica; cesta; iela; bulvāris; gatvė; g.; pr.; tänav; tee; mnt; maantee; puiestee;
    gata; gatan; gate; vei; allé; põik; utcája; náměstí; námestie; třída; trg; köz; väg; vej; gade""")
UNIT_WORD = _either("""apt; apartment; suite; ste; unit; flat; floor; fl; room; building; bldg; m; lok;
    lokal; mieszk; mieszkania; mieszkanie; kl; bud; piso; planta; bât; appt; étage; int; interno; scala;
    bus; top; stiege; ap; bl; sc; et; lgh""")
COUNTRY = _either("""Poland; Polska; Germany; Deutschland; France; Spain; España; Italy; Italia; Portugal;
    Netherlands; The Netherlands; Nederland; Belgium; België; Belgique; Austria; Österreich; Switzerland;
    Czech Republic; Czechia; Slovakia; Hungary; Romania; Bulgaria; Greece; Croatia; Slovenia; Sweden;
    Sverige; Denmark; Danmark; Finland; Suomi; Norway; Estonia; Latvia; Lithuania; Ireland; Luxembourg;
    Malta; Cyprus; United Kingdom; UK; England; Scotland; Wales; United States; USA; Canada; Australia""")

_PARTICLE = (
    r"(?:de[lrns]?|dell[aeo']|degli|dei|d[aiou]s?|l[aeo]s?|van|von"
    r"|am|an|im|upon|on|sur|en|nad|pod|i|y|e|[dl]')"
)
CAPITAL = r"[A-Z][A-Za-z'-]{0,30}"
_TITLE = r"(?:sw|gen|ks|prof|dr|im|marsz|kard|mjr|plk|kpt|por|bp|abp|hm|[A-Z][a-z]{0,3})\.? ?"
NAME = (
    rf"(?:{_PARTICLE} ?){{0,2}}(?:\d{{1,4}}(?:-?go|-lecia|\.)? |{_TITLE}){{0,3}}{CAPITAL}"
    rf"(?:\s(?:{_PARTICLE} ?|{_TITLE}){{0,2}}{CAPITAL}){{0,4}}"
)
NUMBER = (
    r"\d{1,5}(?:[A-Za-z]| [A-Z](?![\w.']))?(?: ?[/-] ?\d{1,4}[A-Za-z]?|/[A-Z]\d{0,3}){0,2}(?![\w%]|[.:]\d)"
)
NUMBER_SIGN = r"(?: \d{4} r(?:\.|oku))?(?:,?\s|, ?)(?:(?i:nr|no|n|numer|num|c)\.?o? ?|#)?"
UNIT = (
    rf"(?:\b{UNIT_WORD}\.? ?(?:nr |#)?|#)(?:[A-Z]?\d{{1,5}}[A-Za-z]?|[A-Z])\b"
    rf"|\d{{1,2}}(?:st|nd|rd|th) [Ff]loor|\d\. ?(?:t[vh]|sal)\b|\d\.?o(?: ?[A-Z]\b| izq| dcha)?"
)
HOUSE = r"(?<![\w.,:/$#+-])(?!(?:19|20)\d\d-)(?:\d{1,5} )?\d{1,6}(?:[A-Za-z]|-\d{1,4})?,? "
POSTCODE = (
    r"(?:\d\d-\d{3}|\d{4}-\d{3}|\d{5}(?:-\d{4})?|\d{4} ?[A-Z]{2}(?= [A-Z'])|\d{3} \d\d|"
    r"(?:[A-Z]{1,2}-)?\d{4,6}"
    r"|[A-Z]{1,2}\d[A-Z\d]? ?\d[A-Z]{2}|[A-Z]\d[A-Z] ?\d[A-Z]\d|[A-Z]\d\d [A-Z\d]{4})(?![\w/-]|[.:]\d)"
)
_NOT_A_TOWN = r"(?!(?:NIP|PESEL|REGON|KRS|Tel|TEL|Phone|Mobile|Fax|E-?mail|I|The|Please|Thanks?)\b)"
TOWN_WORD = rf"{_NOT_A_TOWN}(?:St\. )?{CAPITAL}(?![\w@:'-])"
TOWN = rf"{TOWN_WORD}(?: (?:{_PARTICLE} ){{0,2}}{TOWN_WORD}){{0,3}}"
GAP = rf"(?:,? ?{NEWLINE}(?:[,>] ?)?|\.?, ?| - | {{1,2}})"
