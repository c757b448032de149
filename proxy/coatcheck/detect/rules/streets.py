"""The words and the parts that addresses are made of, as pieces of patterns."""

from coatcheck.detect.rule import NEWLINE, any_case

POLISH = any_case("""ul.; ul; ulic{a,y,ę,ą}; al.; alej{a,e,i,ę,ą,ach}; alei; os.; osiedl{e,u,a}; pl.;
    plac{,u,em}; rond{o,a,zie}; skwer{,ze,u}; bulwar{,ze,u}; ryn{ek,ku}; wybrzeż{e,u}""")
LEADING = any_case("""rue; avenue; av.; avda.; avenida; boulevard; bd; bd.; allée; impasse; imp.; chemin;
    cours; via; viale; vicolo; piazza; piazzale; corso; largo; strada; calle; c/; carrer; paseo; plaza; plaça;
    camino; carretera; ronda; rua; travessa; praça; estrada; alameda; str.; bulevardul; calea; aleea; ulice;
    náměstí; nám.; námestie; třída; trg; бул.; οδό{,ς,ύ}; λεωφόρος; triq; sráid; πλατεία; rambla; passeig;
    place; route; square; chaussée; piața; straße; c.so; p.zza; p.za; v.le; contrada; borgo; lungomare;
    salita; strada statale; callejón; pasaje; glorieta; cuesta; urbanización; travesía; avinguda; ctra.; pza.;
    pº; beco; calçada; praceta; b-dul; bdul; șoseaua; șos.; intrarea; splaiul; drumul; λεωφ.; λ.; жк; ж.к.;
    faubourg; lieu-dit; résidence; ruelle; sentier; esplanade; nábřeží; nábrežie; sídliště; sídlisko; quai;
    tř.; loc.; località; frazione; fraz.""")
ENGLISH = any_case("""street; st; avenue; ave; road; rd; boulevard; blvd; lane; ln; drive; dr; court; ct;
    place; pl; square; sq; terrace; way; parkway; pkwy; highway; hwy; circle; cir; crescent; close; gardens;
    gdns; grove; mews; row; trail; plaza; alley; quay; walk; hill; broadway; turnpike; pike; parade; wharf;
    gate; rise; heights; cove; vale; croft; meadows; ridge; crossing; loop; cl; cres; tce""")
ENDINGS = """strasse; straße; gasse; weg; platz; allee; damm; ufer; straat; laan; plein; gracht; kade; dijk;
    singel; dreef; gatan; vägen; gränd; torget; gade; vej; vænget; stræde; veien; vegen; gata; katu; kuja;
    polku; vei; vegur; braut; stræti; stigen; backen; steig; pfad; chaussee; markt; ntie; stie; itie; atie;
    steeg; boulevard; hof; wal; baan; steenweg; graben; promenade; gränden; plads; allé; torv; plassen;
    bakken; rinne; raitti; väylä; kaari"""
GLUED = any_case(f"{ENDINGS}; str.; str")
TRAILING = any_case("""strasse; straße; str.; gasse; weg; platz; allee; ring; utca; u.; út; útja; tér; körút;
    krt.; rkp.; ulica; ulice; cesta; iela; bulvāris; gatvė; g.; pr.; tänav; tee; mnt; maantee; puiestee; gata;
    gatan; gate; vei; allé; põik; utcája; náměstí; námestie; třída; trg; köz; väg; vej; gade; sgt.; sugárút;
    sor; sétány; fasor; rakpart; katu; tie; kuja; plads; plass; torg; boulevard; damm; ufer; chaussee; dvor;
    straat; laan; pot; nábřeží; prospektas; al.; prospekts; pst; tn; terrasse; kapu""")
ESTATE = any_case("""résidence; bâtiment; bât.; zi; za; zac; lieu-dit; pol.; polígono; urb.; urbanización;
    edificio; edifício; bairro; ж.к.; кв.""")
UNIT_WORD = any_case("""apt; apartment; suite; ste; unit; flat; floor; fl; room; building; bldg; m; lok;
    lokal; nr lokalu; mieszk; mieszkania; mieszkanie; kl; bud; piso; planta; bât; appt; étage; int; interno;
    scala; bus; top; stiege; ap; bl; sc; et; lgh; sector; esc; pta; puerta; bloque; portal; boîte; bte; bât.;
    escalier; whg; wohnung; tür; etage; andar; lote; em; ajtó; вх; ет; dz; as; piano; nave; bp; lot""")
COUNTRY = any_case("""Poland; Polska; Germany; Deutschland; France; Spain; España; Italy; Italia; Portugal;
    Netherlands; The Netherlands; Nederland; Belgium; België; Belgique; Austria; Österreich; Switzerland;
    Czech Republic; Czechia; Slovakia; Hungary; Romania; Bulgaria; Greece; Croatia; Slovenia; Sweden; Sverige;
    Denmark; Danmark; Finland; Suomi; Norway; Estonia; Latvia; Lithuania; Ireland; Luxembourg; Malta; Cyprus;
    United Kingdom; UK; England; Scotland; Wales; United States; USA; Canada; Australia; New Zealand;
    Iceland; Greenland; Ukraine; Russia; Belarus; Moldova; Serbia; Albania; Turkey; Israel; Egypt; Morocco;
    Tunisia; Algeria; Nigeria; Kenya; South Africa; India; Pakistan; China; Japan; South Korea; Singapore;
    Indonesia; Malaysia; Thailand; Vietnam; Philippines; Mexico; Brazil; Brasil; Argentina; Chile; Colombia;
    Peru; Uruguay; Schweiz; Suisse; Norge""")
STATE = (
    "(?:Alabama|Alaska|Arizona|Arkansas|California|Colorado|Connecticut|Delaware|Florida|Georgia|Hawaii|Idaho"
    "|Illinois|Indiana|Iowa|Kansas|Kentucky|Louisiana|Maine|Maryland|Massachusetts|Michigan|Minnesota"
    "|Mississippi|Missouri|Montana|Nebraska|Nevada|New (?:Hampshire|Jersey|Mexico|York)|Ohio|Oklahoma|Oregon"
    "|(?:North|South) (?:Carolina|Dakota)|Pennsylvania|Rhode Island|Tennessee|Texas|Utah|Vermont"
    "|(?:West )?Virginia|Washington|Wisconsin|Wyoming|[A-Z]{2})"
)

_PARTICLE = (
    r"(?:de[lrns]?|dell[aeo']|degli|dei|d[aiou]s?|l[aeo]s?|van|von"
    r"|am|an|im|dem|bei|ob|aan|op|het|ter|cel|upon|on|sur|sous|en|nad|pod|na|pri|u|v|ve|z|ze|i|y|e|[dl]')"
)
# A word can be read in one way only, or a search tries every way to split a run of short ones.
CAPITAL = r"(?!N'[A-Z])[A-Z][A-Za-z'-]{0,30}+"
_TITLE = r"(?:(?i:sw|sv|gen|ks|prof|dr|im|marsz|kard|mjr|plk|kpt|por|bp|abp|hm)|[A-Z][a-z]{0,3}+(?=\.))\.? ?"
NAME = (
    rf"(?:{_PARTICLE} ?){{0,2}}(?:\d{{1,4}}(?:-?go|-lecia|\.)? |{_TITLE}){{0,3}}(?:(?:de|van) )?{CAPITAL}"
    rf"(?>\s(?:{_PARTICLE} ?|{_TITLE}){{0,2}}{CAPITAL}){{0,5}}"
)
NUMBER = (
    r"(?:\d{1,5}(?: ?(?:bis|ter|hs)|[A-Za-z]| [A-Z](?: \d{1,3})?(?![\w.'])| [a-h](?=,))?"
    r"(?: ?[/-] ?\d{1,4}[A-Za-z]?|/[A-Za-z]\d{0,3}|-[A-Z]{1,3}){0,2}|[sS]/[nN])(?![\w%]|[.:]\d)"
)
NUMBER_SIGN = (
    r"(?: \d{4} r(?:\.|oku))?(?:,?\s|, ?)"
    r"(?:(?i:nr(?: domu)?|no|n|km|numer|num|numero|c|c\. ?p)\.?[o\x1a]? ?|# ?)?"
)
UNIT = (
    rf"(?:\b{UNIT_WORD}\.? ?(?:nr |#)?|#)(?:[A-Z]?\d{{1,5}}[A-Za-z]?|[A-Z])\b"
    rf"|\d{{1,2}}(?:st|nd|rd|th) [Ff]loor|(?:\d\.|st\.) ?(?:t[vh]|mf|sal|OG|Stock)\b"
    r"|(?:\d\d?|[IV]{1,4})\. (?:em\.|emelet)(?: \d\d?)?|\d\d?(?:e|er|eme) etage|(?:\d\d?|[IV]{1,4})\.? pietro"
    r"|\d\d?\.?[o\x1a](?:[ -]?(?:[A-Z]|\d\.?a|(?i:izq|dcha|der|esq|dt|dir|frente|andar)[a-z]{0,6})\b)?"
)
HOUSE = (
    r"(?<![\w.,/$#+-])(?<![^A-Z]:)(?!(?:19|20)\d\d-)(?:\d{1,5} |[NSEW]\d{1,3}[NSEW])?"
    r"\d{1,6}(?: ?(?:bis|ter)|[A-Za-z]|[-/]\d{1,4})?,? "
)
POSTCODE = (
    r"(?:\d\d-\d{3}|\d{4}-\d{3}|\d{5}(?:-\d{4})?|\d{4} ?[A-Z]{2}(?=,?\s+[A-Z'])|\d{3} \d\d|"
    r"(?:T\.?K|C\.?P|CAP)\.? ?\d{3} ?\d\d|(?:[A-Z]{1,2}-)?\d{4,6}"
    r"|[A-Z]{1,2}\d[A-Z\d]? ?\d[A-Z]{2}|[A-Z]\d[A-Z] ?\d[A-Z]\d|[A-Z]\d\d [A-Z\d]{4})(?![\w/-]|[.:]\d)"
)
_NOT_A_TOWN = r"(?!(?:C\.?P|NIP|PESEL|REGON|KRS|Tel|TEL|Phone|Mobile|Fax|E-?mail|I|The|Please|Thanks?)\b)"
TOWN_WORD = rf"{_NOT_A_TOWN}(?:St\. )?{CAPITAL}(?![\w@:'-])"
TOWN = rf"{TOWN_WORD}(?: (?:{_PARTICLE} ){{0,2}}{TOWN_WORD}){{0,3}}"
_BREAK = rf"(?:{NEWLINE}|<(?:br|BR) ?/?>(?:{NEWLINE})?)"
GAP = rf"(?:,? ?{_BREAK}(?:[,>] ?)?| ?\.?\\{{0,2}},,? ?| [\x1a-] | {{1,2}})"  # iCalendar escapes a comma
